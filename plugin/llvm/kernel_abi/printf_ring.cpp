#include "plugin/llvm/kernel_abi/printf_ring.hpp"

#include "formats/printf.hpp"
#include "plugin/os/log.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <span>
#include <utility>
#include <vector>

namespace gangway::llvm {
namespace {

constexpr std::uint64_t ring_words = 1 << 20;

/// A call's format and then its values. A string ends in a zero, and fills whole words.
class Record final : public formats::PrintfValues {
public:
  explicit Record(std::span<const std::uint64_t> words) : rest_(words) {}

  std::int32_t next_int() override { return static_cast<std::int32_t>(next_word()); }

  std::uint64_t next_word() override {
    const std::uint64_t word = rest_.empty() ? 0 : rest_.front();
    skip(1);
    return word;
  }

  std::string next_string(std::size_t) override {
    const std::string_view all(reinterpret_cast<const char *>(rest_.data()), rest_.size_bytes());
    const std::string_view text = all.substr(0, all.find('\0'));
    skip(text.size() / 8 + 1);
    return std::string(text);
  }

private:
  void skip(std::size_t words) { rest_ = rest_.subspan(std::min(words, rest_.size())); }

  std::span<const std::uint64_t> rest_;
};

} // namespace

/// Programs hold this layout: another one needs another name for the variable that points to it.
struct PrintfRing::Block {
  std::uint64_t capacity = ring_words;
  std::uint64_t consumed = 0;
  std::uint64_t admitted = 0;
  std::uint64_t placed = 0;
  std::uint64_t losses = 0;
  std::array<std::uint64_t, ring_words> words{};
};

const std::size_t PrintfRing::bytes = sizeof(Block);

PrintfRing::PrintfRing(std::byte *memory) : block_(*new(memory) Block) {}

void PrintfRing::drain() {
  const std::scoped_lock lock(mutex_);
  const std::uint64_t first = block_.consumed;
  std::vector<std::uint64_t> words;
  for (;;) {
    const std::uint64_t start = block_.consumed;
    const std::uint64_t length =
        std::atomic_ref(block_.words[start % ring_words]).load(std::memory_order_acquire);
    if (length == 0)
      break;
    // A stray write may have spoilt the length.
    words.resize(std::min(length, ring_words));
    for (std::size_t index = 0; index < words.size(); ++index)
      words[index] = std::exchange(block_.words[(start + index) % ring_words], 0);
    std::atomic_ref(block_.consumed).store(start + words.size(), std::memory_order_release);
    Record record{std::span(words).subspan(1)};
    const std::string format = record.next_string(std::string::npos);
    const std::string output = formats::format_printf(format, record);
    std::fwrite(output.data(), 1, output.size(), stdout);
  }
  if (block_.consumed != first)
    std::fflush(stdout);
  const std::uint64_t losses = std::atomic_ref(block_.losses).load(std::memory_order_relaxed);
  if (const std::uint64_t fresh = losses - std::exchange(losses_reported_, losses);
      fresh != 0 && logs(LogLevel::warn))
    // The loss is this rank's own, so no other's warning stands for it.
    print(
        "warning",
        fmt::format("{} of the device's calls of printf printed nothing: a region has room for {} "
                    "MiB of formats and values",
                    fresh, sizeof block_.words >> 20));
}

} // namespace gangway::llvm
