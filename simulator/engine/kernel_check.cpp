#include "simulator/engine/kernel_check.hpp"

#include <fmt/format.h>

namespace gangway::simulator {
namespace {

/// A kernel that has read zeros in place of its data may never end.
constexpr std::chrono::seconds longest_after_stray{1};
constexpr std::uint64_t null_page = 4096;

} // namespace

Checks::Checks(AddressSpace &space, bool wanted) : memory(space), are_wanted(wanted) {
  if (wanted)
    memory.watch_releases(
        [this](const Range &range) { labels.release({range.start, range.start + range.size}); });
}

std::string KernelCheck::Access::text() const {
  return fmt::format("{} of {} byte{} at {:#x}", writes ? "write" : "read", bytes,
                     bytes == 1 ? "" : "s", address);
}

void KernelCheck::classify_stray(Finding &finding) const {
  const AddressSpace &memory = checks_.memory;
  const bool is_on_device = memory.is_device_address(finding.address);
  finding.is_on_host = !is_on_device && find_host_mapping(finding.address);
  if (is_on_device || finding.is_on_host)
    finding.nearest = checks_.labels.nearest(finding.address, finding.is_on_host);
  finding.kind = Finding::Kind::unmapped;
  if (is_on_device)
    finding.kind = finding.nearest && finding.nearest->is_freed ? Finding::Kind::freed
                                                                : Finding::Kind::overrun;
  if (finding.kind != Finding::Kind::freed)
    finding.scene.what += ", " + memory.describe(finding.address);
}

void KernelCheck::note(const Access &access, const Culprit &culprit, bool is_stray) {
  const std::scoped_lock lock(mutex_);
  Findings::Count *&count = counts_[{culprit.instruction, is_stray}];
  if (count != nullptr) {
    ++*count;
    return;
  }
  // A stray read gives 0, and what follows from that is no mistake of its own.
  if (first_stray_time_ && access.address < null_page)
    return;
  Finding finding{Finding::Kind::unwritten, kernel_, culprit.describe(), access.address};
  finding.scene.what = access.text();
  if (is_stray)
    classify_stray(finding);
  else
    finding.nearest = checks_.labels.nearest(access.address, false);
  count = &checks_.findings.add(finding);
  if (is_stray && !first_stray_time_) {
    first_stray_time_ = Clock::now();
    first_stray_ = access.address;
  }
}

void KernelCheck::note_stray(const Access &access, const Culprit &culprit) {
  note(access, culprit, true);
}

void KernelCheck::note_unwritten(const Access &access, const Culprit &culprit) {
  note(access, culprit, false);
}

/// Throws the fault again if it is of no kind that is checked for.
void KernelCheck::note(const KernelFault &fault) {
  Finding finding{Finding::Kind::deadlock, kernel_, fault.scene(), fault.address()};
  if (fault.kind() == KernelFault::Kind::misaligned_address) {
    finding.kind = Finding::Kind::misaligned;
    if (checks_.memory.find(fault.address()))
      finding.nearest = checks_.labels.nearest(fault.address(), false);
  } else if (fault.kind() == KernelFault::Kind::stack_overflow) {
    finding.kind = Finding::Kind::stack_overflow;
  } else if (fault.kind() != KernelFault::Kind::stuck) {
    throw KernelFault(fault);
  }
  checks_.findings.add(finding);
}

bool KernelCheck::supervise(const std::function<bool()> &step) {
  try {
    const bool has_ended = step();
    if (!first_stray_time_ ||
        (!has_ended && Clock::now() < *first_stray_time_ + longest_after_stray))
      return has_ended;
  } catch (const KernelFault &fault) {
    if (!first_stray_time_) {
      checks_.findings.sum_up();
      note(fault);
      throw KernelFault(fault.kind(), "", fault.address());
    }
  }
  checks_.findings.sum_up();
  throw KernelFault(KernelFault::Kind::illegal_address, "", first_stray_);
}

} // namespace gangway::simulator
