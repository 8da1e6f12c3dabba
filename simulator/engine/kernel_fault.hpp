#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

namespace gangway::simulator {

/// One lane of a launch, in the terms that all instruction sets share.
struct Actor {
  std::uint64_t team;
  unsigned warp;
  unsigned lane;
  /// Of a warp.
  unsigned lanes;
};

/// The parts of a report.
struct Scene {
  std::string what;
  std::optional<Actor> actor;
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
  KernelFault(Kind kind, const std::string &report, std::uint64_t address, Scene scene)
      : std::runtime_error(report), kind_(kind), address_(address),
        scene_(std::make_shared<Scene>(std::move(scene))) {}
  KernelFault in_kernel(std::string_view name) const {
    return {kind_, "kernel " + std::string(name) + ": " + what(), address_, *scene_};
  }
  const Scene &scene() const { return *scene_; }
  Kind kind() const { return kind_; }
  /// Of an illegal access, where the driver passes that on.
  std::uint64_t address() const { return address_; }

private:
  Kind kind_;
  std::uint64_t address_;
  std::shared_ptr<const Scene> scene_;
};

} // namespace gangway::simulator
