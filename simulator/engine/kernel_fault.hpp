/// How a kernel's failure is described. These are plain values.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

namespace gangway::simulator {

/// One lane of a launch, in the terms that all instruction sets share.
struct LaneId {
  std::uint64_t team;
  unsigned warp;
  unsigned lane;
  unsigned warp_size;
};

/// What went wrong in a kernel, in which lane, and where in the code.
struct FaultLocation {
  std::string what;
  std::optional<LaneId> lane_id;
  /// The function and its callers, a line for each.
  std::string place;
  /// Such as `solver.c:12`, if it is known.
  std::string source_line;
};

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
      : KernelFault(kind, report, address, {report}) {}
  KernelFault(Kind kind, const std::string &report, std::uint64_t address, FaultLocation location)
      : std::runtime_error(report), kind_(kind), address_(address),
        location_(std::make_shared<FaultLocation>(std::move(location))) {}
  KernelFault in_kernel(std::string_view name) const {
    return {kind_, "kernel " + std::string(name) + ": " + what(), address_, *location_};
  }
  const FaultLocation &location() const { return *location_; }
  Kind kind() const { return kind_; }
  /// The address of an illegal access, for a driver that passes it on.
  std::uint64_t address() const { return address_; }

private:
  Kind kind_;
  std::uint64_t address_;
  std::shared_ptr<const FaultLocation> location_;
};

} // namespace gangway::simulator
