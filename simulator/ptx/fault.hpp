#pragma once

#include <stdexcept>
#include <string>

namespace gangway::simulator::ptx {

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

  KernelFault(Kind kind, const std::string &report) : std::runtime_error(report), kind_(kind) {}
  Kind kind() const { return kind_; }

private:
  Kind kind_;
};

} // namespace gangway::simulator::ptx
