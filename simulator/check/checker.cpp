// The checks, each of which observes one launch.
#include "simulator/check/checker.hpp"

#include <chrono>
#include <cstring>

namespace gangway::simulator {
namespace {

/// What every check has: its kernel, and a count of each instruction's findings.
class Check : public LaunchObserver {
public:
  Check(Checker &owner, std::string_view name) : checker(owner), kernel(name) {}

protected:
  /// Counts a repeat, and returns true, if the instruction already has a finding.
  bool count_repeat(const AccessSite &site) {
    const auto known = counts.find(site.instruction);
    if (known != counts.end())
      ++*known->second;
    return known != counts.end();
  }
  Finding finding_for(Finding::Kind kind, const MemoryAccess &access,
                      const AccessSite &site) const {
    Finding finding{kind, kernel, site.describe(), access.address};
    finding.location.what = access.text();
    return finding;
  }

  Checker &checker;
  const std::string kernel;
  std::mutex mutex; ///< guards the counts and a check's own state
  std::map<const void *, Findings::Count *> counts;
};

/// Finds accesses outside live memory, and in the guard of a stack. The kernel goes on after the
/// former, so that one run shows all that it does wrong, and fails at its end.
class BoundsCheck final : public Check {
public:
  using Check::Check;

  Interval on_access(const MemoryAccess &access, const std::byte *,
                     const AccessSite &site) override {
    if (const std::optional<Interval> safe = checker.labels.outside_guards(access.address))
      return *safe;
    FaultLocation location = site.describe();
    location.what = access.text() + ", beyond the thread's stack";
    throw KernelFault(KernelFault::Kind::stack_overflow, location.what, access.address, location);
  }

  bool on_invalid_access(const MemoryAccess &access, const AccessSite &site) override {
    constexpr std::uint64_t null_page = 4096;
    const std::scoped_lock lock(mutex);
    // An invalid load gives 0, and what follows from that is no mistake of its own.
    if (count_repeat(site) || (deadline_ && access.address < null_page))
      return true;
    Finding finding = finding_for(Finding::Kind::unmapped, access, site);
    classify(finding);
    counts[site.instruction] = &checker.findings.add(finding);
    if (!deadline_) {
      // A kernel that has read zeros in place of its data may never end.
      deadline_ = Clock::now() + std::chrono::seconds(1);
      first_address_ = access.address;
    }
    return true;
  }

  void on_step(bool has_ended) override {
    if (deadline_ && (has_ended || Clock::now() >= *deadline_))
      fail();
  }

  void on_fault(const KernelFault &) override {
    if (deadline_)
      fail();
  }

private:
  using Clock = std::chrono::steady_clock;

  void classify(Finding &finding) const {
    const bool is_on_device = checker.memory.is_device_address(finding.address);
    finding.is_on_host = !is_on_device && find_host_mapping(finding.address);
    if (is_on_device || finding.is_on_host)
      finding.nearest = checker.labels.nearest(finding.address, finding.is_on_host);
    if (is_on_device)
      finding.kind = finding.nearest && finding.nearest->is_freed ? Finding::Kind::freed
                                                                  : Finding::Kind::overrun;
    if (finding.kind != Finding::Kind::freed)
      finding.location.what += ", " + checker.memory.describe(finding.address);
  }

  [[noreturn]] void fail() {
    checker.findings.sum_up();
    throw KernelFault(KernelFault::Kind::illegal_address, "", first_address_);
  }

  std::optional<Clock::time_point> deadline_; ///< set by the first invalid access
  std::uint64_t first_address_ = 0;
};

/// Finds reads of mapped data that nothing has written. They do not make the kernel fail.
class UnwrittenCheck final : public Check {
public:
  using Check::Check;

  Interval on_access(const MemoryAccess &access, const std::byte *data,
                     const AccessSite &site) override {
    if (access.writes)
      return all_addresses;
    if (const auto written = checker.labels.written_at(access.address, data, access.bytes))
      return *written;
    report(access, site);
    return {};
  }

  void on_atomic(const MemoryAccess &access, const std::byte *data, std::uint64_t old,
                 std::uint64_t operand, const std::function<AccessSite()> &site) override {
    // An exchange makes no use of what was there.
    if (access.bytes >= 4 && std::memcmp(&old, &junk_word, access.bytes) == 0 &&
        std::memcmp(data, &operand, access.bytes) != 0 && checker.labels.holds_data(access.address))
      report({access.address, access.bytes, false}, site());
  }

private:
  void report(const MemoryAccess &access, const AccessSite &site) {
    const std::scoped_lock lock(mutex);
    if (count_repeat(site))
      return;
    Finding finding = finding_for(Finding::Kind::unwritten, access, site);
    finding.nearest = checker.labels.nearest(access.address, false);
    counts[site.instruction] = &checker.findings.add(finding);
  }
};

/// Reports a misaligned access, a stack overflow or a deadlock as a finding, in place of the
/// driver's own message.
class FaultCheck final : public Check {
public:
  using Check::Check;

  void on_fault(const KernelFault &fault) override {
    checker.findings.sum_up();
    Finding finding{Finding::Kind::deadlock, kernel, fault.location(), fault.address()};
    if (fault.kind() == KernelFault::Kind::misaligned_address) {
      finding.kind = Finding::Kind::misaligned;
      if (checker.memory.find(fault.address()))
        finding.nearest = checker.labels.nearest(fault.address(), false);
    } else if (fault.kind() == KernelFault::Kind::stack_overflow) {
      finding.kind = Finding::Kind::stack_overflow;
    } else if (fault.kind() != KernelFault::Kind::stuck) {
      return;
    }
    checker.findings.add(finding);
    throw KernelFault(fault.kind(), "", fault.address());
  }
};

} // namespace

Checker::Checker(AddressSpace &space) : memory(space) {
  memory.watch_releases(
      [this](const Range &range) { labels.release({range.start, range.start + range.size}); });
}

void Checker::on_launch(std::string_view kernel, LaunchObservers &observers) {
  // The bounds check comes first: a fault that follows an invalid access is only its consequence.
  observers.push_back(std::make_unique<BoundsCheck>(*this, kernel));
  observers.push_back(std::make_unique<UnwrittenCheck>(*this, kernel));
  observers.push_back(std::make_unique<FaultCheck>(*this, kernel));
}

} // namespace gangway::simulator
