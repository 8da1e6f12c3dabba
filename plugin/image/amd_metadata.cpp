#include "plugin/image/amd_metadata.hpp"

#include "formats/elf/reader.hpp"

#include <algorithm>

namespace gangway::image {
namespace {

/// Reads the kinds of MessagePack that the metadata uses. Any other kind ends the input.
class Reader {
public:
  struct Value {
    enum class Kind { other, number, text, container };

    Kind kind = Kind::other;
    /// For a container, how many values follow: two for each pair of a map.
    std::uint64_t number = 0;
    std::string_view text;
  };
  using enum Value::Kind;

  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  bool is_done() const { return rest_.empty(); }

  /// Stops in front of a container's contents.
  Value next() {
    const std::uint64_t tag = big_endian(1);
    if (tag < 0x80)
      return {number, tag};
    if (tag < 0xa0)
      return {container, (tag & 0xf) * (tag < 0x90 ? 2 : 1)};
    if (tag < 0xc0)
      return {text, 0, take(tag & 0x1f)};
    if (tag >= 0xcc && tag <= 0xd3)
      return {number, big_endian(1 << (tag & 3))};
    if (tag >= 0xd9 && tag <= 0xdb)
      return {text, 0, take(big_endian(1 << (tag - 0xd9)))};
    if (tag >= 0xdc && tag <= 0xdf)
      return {container, big_endian(2 << (tag & 1)) * (tag < 0xde ? 1 : 2)};
    // What is left of one byte: nil, the two truth values, and small negative numbers.
    if (tag > 0xc3 && tag < 0xe0)
      rest_ = {};
    return {};
  }

  /// Passes over a container's contents.
  Value next_whole() {
    const Value value = next();
    for (std::uint64_t left = value.kind == container ? value.number : 0; left != 0 && !is_done();
         --left)
      if (const Value inner = next(); inner.kind == container)
        left += inner.number;
    return value;
  }

private:
  std::string_view take(std::uint64_t size) {
    const std::string_view taken = formats::part(rest_, 0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::uint64_t big_endian(int size) {
    std::uint64_t value = 0;
    for (const char byte : take(size))
      value = value << 8 | static_cast<unsigned char>(byte);
    return value;
  }

  std::string_view rest_;
};

std::string_view metadata_of(std::string_view bytes) {
  formats::elf::Reader file(bytes);
  constexpr std::uint32_t amdgpu_metadata = 32;
  const auto padded = [](std::uint64_t size) { return (size + 3) / 4 * 4; };
  for (std::string_view rest = file.contents(file.find_section(".note")); !rest.empty();) {
    const auto header = formats::read<Elf64_Nhdr>(rest, 0);
    rest = formats::part(rest, sizeof header + padded(header.n_namesz));
    if (header.n_type == amdgpu_metadata)
      return formats::part(rest, 0, header.n_descsz);
    rest = formats::part(rest, padded(header.n_descsz));
  }
  return {};
}

void read_arguments(Reader &reader, AmdKernel &kernel) {
  for (std::uint64_t left = reader.next().number; left != 0 && !reader.is_done(); --left) {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    std::string_view kind;
    for (std::uint64_t keys = reader.next().number / 2; keys != 0 && !reader.is_done(); --keys) {
      const std::string_view key = reader.next().text;
      const Reader::Value value = reader.next_whole();
      if (key == ".offset")
        offset = value.number;
      else if (key == ".size")
        size = value.number;
      else if (key == ".value_kind")
        kind = value.text;
    }
    if (kind == "hidden_block_count_x")
      kernel.hidden_offset = offset;
    else if (!kind.starts_with("hidden_"))
      kernel.explicit_bytes = std::max(kernel.explicit_bytes, offset + size);
  }
}

} // namespace

std::map<std::string_view, AmdKernel> amd_kernels(std::string_view file) {
  Reader reader(metadata_of(file));
  reader.next();
  while (!reader.is_done() && reader.next().text != "amdhsa.kernels")
    reader.next_whole();
  std::map<std::string_view, AmdKernel> kernels;
  for (std::uint64_t left = reader.next().number; left != 0 && !reader.is_done(); --left) {
    AmdKernel kernel;
    std::string_view name;
    for (std::uint64_t keys = reader.next().number / 2; keys != 0 && !reader.is_done(); --keys) {
      const std::string_view key = reader.next().text;
      if (key == ".args")
        read_arguments(reader, kernel);
      else if (const Reader::Value value = reader.next_whole(); value.kind == Reader::number)
        kernel.numbers[key] = value.number;
      else if (key == ".name")
        name = value.text;
    }
    kernels.emplace(name, std::move(kernel));
  }
  return kernels;
}

} // namespace gangway::image
