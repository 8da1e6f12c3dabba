#pragma once

#include <cstddef>
#include <expected>
#include <memory>
#include <span>
#include <string>

namespace gangway::simulator::amdgpu {

/// LLVM's disassembler for one processor. It is reached through the C interface and yields text,
/// because LLVM's opcode numbers and operand tables are private and change with each release.
/// Owned by one CodeCache. Not thread-safe.
class Disassembler {
public:
  /// A failure says what is missing and how to get it.
  static std::expected<Disassembler, std::string> open(const std::string &processor);

  struct Line {
    std::string text;
    std::size_t bytes = 0; ///< 0 if the code does not start with an instruction
  };
  Line read(std::span<const std::byte> code);

private:
  using Context = std::unique_ptr<void, void (*)(void *)>;
  explicit Disassembler(Context context) : context_(std::move(context)) {}

  Context context_;
};

} // namespace gangway::simulator::amdgpu
