#include "plugin/gcc/devices.hpp"

#include <unistd.h>

namespace gangway::gcc {

void Devices::blame(Slot &slot, const Region &region, Failure &failure) {
  // Another thread is ending the process, and this one must not go on without its results.
  while (slot.device().is_closed())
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
    doom(slot.explain_fatal(failure));
}

void Devices::end(Slot &slot) {
  // AMD's runtime may never end a copy that a fault has overtaken, and that thread holds the lock
  // that libgomp's exit handler needs.
  if (slot.facts().vendor == Vendor::hsa && slot.is_open() && slot.device().is_copying())
    end_now_if_others_run();
  end_process();
}

} // namespace gangway::gcc
