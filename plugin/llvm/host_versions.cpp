#include "plugin/llvm/host_versions.hpp"

#include "plugin/image/loaded_objects.hpp"
#include "plugin/llvm/result_use.hpp"
#include "plugin/process/shutdown.hpp"
#include "plugin/runtime/device_report.hpp"

#include <algorithm>

namespace gangway::llvm {
namespace {

using Code = std::span<const std::uint8_t>;

bool may_be_written(MapType type) {
  // An explicit literal may be a pointer from `is_device_ptr`.
  if (type.has(MapType::is_private) || type.has_all(MapType::literal | MapType::implicit))
    return false;
  return type.has(MapType::from) || !type.has(MapType::to);
}

/// The readable segment that holds the return address. Empty unless its object also has the region:
/// otherwise the caller is a tool that passes the call on.
Code callers_code(const void *return_address, const void *region_id) {
  const std::string_view segment = image::are_in_one_object(return_address, region_id)
                                       ? image::segment_holding(return_address)
                                       : "";
  return {reinterpret_cast<const std::uint8_t *>(segment.data()), segment.size()};
}

/// If a call ends at this offset: the offset of the function, or with `-fno-plt` of its address.
std::optional<std::size_t> callee_before(Code code, std::size_t end) {
  if (end < 6 || (code[end - 5] != 0xe8 && (code[end - 6] != 0xff || code[end - 5] != 0x15)))
    return std::nullopt;
  std::uint32_t displacement = 0;
  for (std::size_t index = 1; index <= sizeof displacement; ++index)
    displacement = displacement << 8 | code[end - index];
  return end + static_cast<std::int32_t>(displacement);
}

/// Whether this call ignores the result, and no other call of the same function reads it. One call
/// alone proves nothing of a library: it may be a probe for a GPU, in a program with other regions.
bool ignores_all_results(Code code, std::size_t return_offset) {
  const std::optional<std::size_t> callee = callee_before(code, return_offset);
  if (!callee || use_of_result(code, return_offset) != ResultUse::ignored)
    return false;
  int calls = 0;
  for (std::size_t end = 0; end < code.size(); ++end)
    if (callee_before(code, end) == callee) {
      if (use_of_result(code, end) == ResultUse::read)
        return false;
      ++calls;
    }
  return calls > 1 || image::is_in_executable(&code[return_offset]);
}

} // namespace

void require_host_version(const void *region_id, const Clauses &clauses) {
  // The calls that were found in order, so that a region in a loop is looked at once.
  static constinit std::array<std::atomic<const void *>, 251> passed{};
  const void *const return_address = clauses.call_site;
  std::atomic<const void *> &place = passed.at(host_address(return_address) % passed.size());
  if (place == return_address ||
      std::ranges::none_of(std::span(clauses.types, clauses.count), [](std::int64_t bits) {
        return may_be_written({static_cast<std::uint64_t>(bits)});
      }))
    return;
  const Code code = callers_code(return_address, region_id);
  if (code.empty() ||
      !ignores_all_results(code, host_address(return_address) - host_address(code.data()))) {
    place = return_address;
    return;
  }
  if (shutdown::is_other_thread())
    shutdown::hold(ExitMode::abort);
  Failure failure = Failure::found(
      Cause::defect,
      "the program has no host versions of its regions, as with -fopenmp-offload-mandatory",
      "run it on a device, or rebuild it without that option; if its regions are meant to do "
      "nothing on the host, set OMP_TARGET_OFFLOAD=disabled");
  if (const char *const reason = fallback_reason())
    failure.detail = std::string("\n") + reason;
  fatal_exit(ExitMode::abort, explain("a target region can't run on the host", failure));
}

} // namespace gangway::llvm
