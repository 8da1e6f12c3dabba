#include "plugin/gcc/devices.hpp"

#include <fmt/core.h>
#include <unistd.h>

namespace gangway::gcc {
namespace {

/// What GCC's plugin for NVIDIA prints, where scripts and GCC's tests of OpenACC look for that.
std::string stock_line(const Failure &failure) {
  constexpr std::string_view bad_address = "invalid device address";
  if (failure.step == Step::allocate && failure.what.starts_with(bad_address))
    return fmt::format("\nlibgomp: {}\n", bad_address);
  const Code *code = failure.code ? find_code(failure.vendor, *failure.code) : nullptr;
  if (code == nullptr || failure.cause != Cause::kernel_fault)
    return {};
  // It waits for an OpenACC region's stream, and only then for the context, in cuMemFree.
  const std::string call =
      failure.what == "cuCtxSynchronize" ? "cuStreamSynchronize" : failure.what;
  return fmt::format("\nlibgomp: {} error: {}\n", call, code->name);
}

} // namespace

void Devices::hold_if_closed(const Slot &slot) {
  closing::await_outcome_if_sealed();
  if (slot.is_closed_for_exit() && closing::is_bystander())
    closing::hold(die_now);
}

void Devices::refuse_child(Slot &slot) const { give_up(slot, refusal_for_child(process->judge)); }

void Devices::blame(Slot &slot, const Region &region, Failure &failure) {
  yield_to_exit(slot);
  // Another thread is ending a doomed process, and this one must not go on without its results.
  while (slot.device().is_closed() && is_doomed())
    pause();
  if (failure.cause != Cause::kernel_fault)
    failure.kernel = region.kernel.name;
}

void Devices::give_up(Slot &slot, const Failure &failure) const {
  if (libgomp.in_parallel != nullptr && libgomp.in_parallel() != 0)
    note_other_threads();
  if (failure.exit_status)
    doom_with_status(*failure.exit_status);
  else
    doom(slot.explain_fatal(failure),
         uses_openacc && slot.facts().vendor == Vendor::cuda ? stock_line(failure) : "");
}

void Devices::end(Slot &slot) {
  // AMD's runtime may never end a copy that a fault has overtaken, and that thread holds the lock
  // that libgomp's exit handler needs.
  if (slot.facts().vendor == Vendor::hsa && !slot.is_inherited() && slot.is_open() &&
      slot.device().is_copying())
    end_now_if_others_run();
  end_process();
}

} // namespace gangway::gcc
