#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace gangway::simulator {

/// Ends a launch. The text is the report for the user.
class KernelFault : public std::runtime_error {
public:
  enum class Kind {
    illegal_address,
    misaligned_address,
    wrong_address_space,
    illegal_instruction,
    bad_function_pointer,
    stack_overflow,
    trap,
    stuck,
  };

  KernelFault(Kind kind, const std::string &report, std::uint64_t address = 0)
      : std::runtime_error(report), kind_(kind), address_(address) {}
  Kind kind() const { return kind_; }
  /// Of an illegal access, where the driver passes that on.
  std::uint64_t address() const { return address_; }

private:
  Kind kind_;
  std::uint64_t address_;
};

} // namespace gangway::simulator
