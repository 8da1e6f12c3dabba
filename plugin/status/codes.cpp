#include "plugin/status/codes.hpp"

#include <algorithm>
#include <limits>
#include <string>

namespace gangway {
namespace {

/// Lower case without underscores and blanks, so that `OUT_OF_MEMORY` equals `OutOfMemory`.
std::string fold(std::string_view name) {
  std::string folded;
  for (const char letter : name) {
    if (letter >= 'A' && letter <= 'Z')
      folded += static_cast<char>(letter - 'A' + 'a');
    else if (!std::string_view("_ \t\r\n").contains(letter))
      folded += letter;
  }
  return folded;
}

/// Whether `wanted` is `name`, whole or less some of its leading prefix words. Both are folded.
bool matches(std::string_view name, std::string_view wanted) {
  constexpr std::array<std::string_view, 8> prefix_words{"cuda", "hsa",    "nvrtc", "nccl",
                                                         "ext",  "status", "error", "info"};
  for (const std::string_view word : prefix_words) {
    if (name == wanted)
      return true;
    if (name.starts_with(word) && name != word)
      name.remove_prefix(word.size());
  }
  return name == wanted;
}

} // namespace

std::span<const Code> codes(Vendor vendor) {
  switch (vendor) {
  case Vendor::cuda: return cuda_codes();
  case Vendor::hsa: return hsa_codes();
  case Vendor::nvrtc: return nvrtc_codes();
  case Vendor::nccl: return nccl_codes();
  }
  return {};
}

const Code *find_code(Vendor vendor, std::int64_t number) {
  if (number < 0 && number >= std::numeric_limits<std::int32_t>::min())
    number = static_cast<std::uint32_t>(number);
  const std::span<const Code> table = codes(vendor);
  const auto found = std::ranges::lower_bound(table, number, {}, &Code::number);
  return found != table.end() && found->number == number ? &*found : nullptr;
}

const Code *find_code(Vendor vendor, std::string_view name) {
  const std::string wanted = fold(name);
  for (const Code &code : codes(vendor))
    if (matches(fold(code.name), wanted))
      return &code;
  return nullptr;
}

const char *vendor_name(Vendor vendor) {
  switch (vendor) {
  case Vendor::cuda: return "cuda";
  case Vendor::hsa: return "hsa";
  case Vendor::nvrtc: return "nvrtc";
  case Vendor::nccl: return "nccl";
  }
  return "unknown";
}

} // namespace gangway
