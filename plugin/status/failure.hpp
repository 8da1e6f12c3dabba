/// Errors as plain values. A back end makes a Failure, the ErrorHandler adds its context and the
/// policy's verdict, and a front end carries that out.
#pragma once

#include "plugin/status/codes.hpp"

#include <array>
#include <expected>
#include <optional>
#include <string>
#include <vector>

namespace gangway {

enum class Step { start, count, open, load, allocate, copy, launch, wait, event, close };
inline constexpr std::array<std::string_view, 10> step_names{
    "start", "count", "open", "load", "allocate", "copy", "launch", "wait", "event", "close"};

enum class Verdict { proceed, retry, absent, fallback, unmet, fatal };
inline constexpr std::array<std::string_view, 6> verdict_names{"proceed",  "retry", "absent",
                                                               "fallback", "unmet", "fatal"};

struct Failure {
  Vendor vendor = Vendor::cuda;
  /// Empty where Gangway found the trouble itself.
  std::optional<std::int64_t> code;
  Cause cause = Cause::other;
  /// The call that returned the code; without a code, what is wrong.
  std::string what;
  /// Takes the place of the table's cure.
  std::string cure;
  /// A log, sizes, a file: what is known beyond the code.
  std::string detail;
  /// The kernel that was running, if any.
  std::string kernel;
  /// The kernels that were running, in place of `kernel`, if there were several.
  std::vector<std::string> suspects;
  /// Set if the kernel called `exit`, which ends the process with no report.
  std::optional<int> exit_status;
  Step step = Step::start;
  /// Empty until the policy has been asked.
  std::optional<Verdict> verdict;

  static Failure from_code(Vendor vendor, std::int64_t code, std::string_view call) {
    const Code *known = find_code(vendor, code);
    return {vendor, code, known != nullptr ? known->cause : Cause::other, std::string(call)};
  }
  static Failure found(Cause cause, std::string what, std::string cure) {
    return {.cause = cause, .what = std::move(what), .cure = std::move(cure)};
  }

  bool lacks_memory() const { return cause == Cause::out_of_memory || cause == Cause::too_large; }
  bool is(Vendor from, std::string_view code_name) const {
    return vendor == from && code == find_code(from, code_name)->number;
  }
};

template <class T = void>
using Result = std::expected<T, Failure>;

/// The value of a Result; on a failure, returns it from the enclosing function.
#define GANGWAY_TRY(...)                                                                           \
  ({                                                                                               \
    auto gangway_tried = (__VA_ARGS__);                                                            \
    if (!gangway_tried) [[unlikely]]                                                               \
      return std::unexpected(std::move(gangway_tried.error()));                                    \
    *std::move(gangway_tried);                                                                     \
  })

} // namespace gangway
