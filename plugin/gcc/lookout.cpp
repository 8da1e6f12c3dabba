#include "plugin/gcc/lookout.hpp"

#include "plugin/core/closing.hpp"
#include "plugin/core/report.hpp"
#include "plugin/gcc/devices.hpp"
#include "plugin/gcc/diversion.hpp"
#include "plugin/gcc/stuck_locks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace gangway::gcc {
namespace {

using Word = const void *;
using Arguments = std::array<Word, 11>;

/// In the order of `Libgomp::Entry`.
constexpr std::array<std::size_t, Libgomp::entry_names.size()> parameter_counts{9, 7, 5, 0, 7,
                                                                                2, 2, 2, 7, 11};
/// The first of those.
constexpr std::size_t entries_that_need_an_image = 2;

std::uintptr_t integer(Word word) { return reinterpret_cast<std::uintptr_t>(word); }

/// What a call needs of a device's data.
enum class Need { nothing, region, copy_back, end_of_data };

/// Each plugin's, once counted. Only one thread counts.
std::array<std::atomic<Devices *>, 2> plugins;

const Process &process() { return *plugins[0].load()->process; }

template <class Predicate>
Slot *find_slot(Predicate predicate) {
  for (const Devices *devices : plugins)
    if (devices != nullptr)
      for (const std::unique_ptr<Slot> &slot : devices->slots)
        if (predicate(*slot))
          return slot.get();
  return nullptr;
}

/// The kinds `from`, `always, from` and `present, from` end in these bits.
Need need_of_list(const Arguments &arguments) {
  const std::span kinds(static_cast<const unsigned short *>(arguments[4]), integer(arguments[1]));
  return std::ranges::any_of(kinds, [](unsigned kind) { return (kind & 3) == 2; }) ? Need::copy_back
                                                                                   : Need::nothing;
}

/// A call, as far as it matters here.
struct Call {
  Need need = Need::nothing;
  /// As a construct has it: -1 is the default device, and -2 the host.
  int device = -1;
  /// It only lets go of data or asks about it, so a child can do without it.
  bool is_dispensable = false;
  /// A region's host version, or the items of an update.
  std::span<const void *const> addresses;
};

int number_of(const Call &call) {
  return call.device == -1 ? process().libgomp.default_device() : call.device;
}

Call read_call(Libgomp::Entry entry, const Arguments &arguments) {
  using enum Libgomp::Entry;
  constexpr unsigned is_exit_data = 2;
  const auto device = static_cast<int>(integer(arguments[0]));
  // For a routine -1 is the host.
  const auto source = [&](std::size_t index) {
    const auto number = static_cast<int>(integer(arguments.at(index)));
    return number == -1 ? -2 : number;
  };
  switch (entry) {
  case region: return {Need::region, device, false, {&arguments[1], 1}};
  case update:
    return {need_of_list(arguments),
            device,
            false,
            {static_cast<const void *const *>(arguments[2]), integer(arguments[1])}};
  case enter_or_exit_data:
    if ((integer(arguments[5]) & is_exit_data) == 0)
      return {};
    return {need_of_list(arguments), device, need_of_list(arguments) == Need::nothing};
  case end_data: return {Need::end_of_data};
  case copy: return {Need::copy_back, source(6)};
  case copy_rectangle: return {Need::copy_back, source(10)};
  case release:
  case is_present: return {.is_dispensable = true};
  default: return {};
  }
}

void vet_at_exit(const Call &call) {
  closing::await_outcome();
  // The exiting thread can only be in a `target data` that began after the close.
  if (call.need == Need::nothing || (call.need == Need::end_of_data && !closing::is_bystander()))
    return;
  const int number = number_of(call);
  const Slot *const slot = find_slot([&](const Slot &each) {
    return call.need == Need::end_of_data ? each.has_lost_data()
                                          : each.number() == number && each.is_closed_for_exit();
  });
  if (slot == nullptr || (!slot->has_lost_data() && call.need != Need::region))
    return;
  const std::string_view obstacle =
      slot->has_lost_data() ? "the device held mapped data or `declare target` variables"
                            : process().settings.host_forbidden_by();
  if (!obstacle.empty() && closing::is_bystander())
    closing::hold(die_now);
  Failure failure = Failure::found(
      Cause::exiting,
      "libgomp closes its devices before the exit handlers and static destructors that are older "
      "than the first device construct",
      "finish device work before `main` returns, or call omp_get_num_devices() before that "
      "handler is registered or that object is made");
  if (!obstacle.empty())
    failure.detail = "the host can't take over: " + std::string(obstacle);
  if (process().judge.rule(
          failure, {.step = Step::open, .host_can_take_over = obstacle.empty(), .retried = true}) ==
      Verdict::fatal)
    die(explain(fmt::format("device {}: the process is exiting", slot->number()), failure,
                slot->facts()));
  static std::once_flag warned;
  std::call_once(warned, [&] {
    report_fallback(fmt::format("running on the host in place of device {}: the process is exiting",
                                slot->number()),
                    failure, slot->facts());
  });
}

void vet_image(const Call &call) {
  const int number = number_of(call);
  Slot *const slot = find_slot([&](const Slot &each) {
    return each.number() == number && each.is_in_use() && !each.is_closed_for_exit() &&
           !each.is_inherited();
  });
  if (slot == nullptr)
    return;
  // The first plugin's devices come first.
  Devices &devices = *plugins[std::cmp_less(number, plugins[0].load()->slots.size()) ? 0 : 1];
  for (const void *address : call.addresses)
    if (const Result<> checked = devices.registrations.check(
            address, call.need == Need::region, slot->holds_blocks(), slot->facts(), process());
        !checked)
      die(slot->explain_fatal(checked.error()));
}

bool has_stuck_lock() {
  return find_slot([](const Slot &slot) {
           return slot.is_inherited() && is_lock_stuck(process().libgomp, slot.number());
         }) != nullptr;
}

/// False if the call must be left out.
bool vet(const Call &call) noexcept try {
  if (is_forked_child() && has_stuck_lock()) {
    if (call.is_dispensable)
      return false;
    die(explain("a forked child can't use a device", refusal_for_child(process().judge)));
  }
  if (closing::has_begun())
    vet_at_exit(call);
  if (!call.addresses.empty())
    vet_image(call);
  return true;
} catch (const std::bad_alloc &) {
  die(out_of_host_memory);
}

template <std::size_t>
using WordAt = Word;

/// On x86-64 all their parameters and results are passed as words.
template <Libgomp::Entry entry, class... Words>
Word stand_in(Words... words) {
  if (!vet(read_call(entry, {words...})))
    return nullptr;
  return reinterpret_cast<Word (*)(Words...)>(process().libgomp.entry(entry))(words...);
}

template <std::size_t entry, std::size_t... parameter>
Diversion diversion_of(std::index_sequence<parameter...>) {
  return {Libgomp::entry_names[entry],
          reinterpret_cast<const void *>(
              &stand_in<static_cast<Libgomp::Entry>(entry), WordAt<parameter>...>)};
}

template <std::size_t... entry>
auto diversions_of(std::index_sequence<entry...>) {
  return std::array{diversion_of<entry>(std::make_index_sequence<parameter_counts[entry]>())...};
}

auto all_diversions() {
  return diversions_of(std::make_index_sequence<Libgomp::entry_names.size()>());
}

void seal() noexcept try {
  closing::begin([] { return find_slot(std::mem_fn(&Slot::is_busy)) != nullptr; }, seal);
} catch (const std::bad_alloc &) {
  die(out_of_host_memory);
}

void at_exit(int status, void *) noexcept try {
  if (is_forked_child()) {
    // libgomp's handler comes next, and would wait for that lock.
    if (has_stuck_lock())
      abandon_exit(status);
    return;
  }
  if (is_doomed())
    return;
  divert(all_diversions());
  seal();
} catch (const std::bad_alloc &) {
  die(out_of_host_memory);
}

/// The child can't make it: another thread may hold the loader's lock too. It has no destructor,
/// since exit handlers may fork.
thread_local std::vector<Rewrite> *plan_for_child = nullptr;

void before_fork() noexcept try {
  if (has_company() && !is_forked_child())
    plan_for_child =
        std::make_unique<std::vector<Rewrite>>(plan_diversions(all_diversions())).release();
} catch (const std::bad_alloc &) {
  plan_for_child = nullptr;
}

void after_fork() noexcept { delete std::exchange(plan_for_child, nullptr); }

void in_child() noexcept {
  if (plan_for_child != nullptr)
    carry_out(*plan_for_child);
  after_fork();
}

} // namespace

void post_lookout(Devices &devices) { plugins[plugins[0] == nullptr ? 0 : 1] = &devices; }

void watch_exit_and_forks() {
  static std::once_flag registered;
  std::call_once(registered, [] {
    on_exit(at_exit, nullptr);
    pthread_atfork(before_fork, after_fork, in_child);
  });
}

void note_close() {
  if (closing::has_begun())
    find_slot([](Slot &slot) {
      slot.expect_close();
      return false;
    });
}

void watch_object(const void *address) {
  divert(std::span<const Diversion>(all_diversions()).first(entries_that_need_an_image), address);
}

void stop_watching_object(const void *address) {
  if (closing::has_begun() || is_forked_child())
    return;
  std::array<Diversion, entries_that_need_an_image> back;
  for (std::size_t index = 0; index < back.size(); ++index)
    back.at(index) = {Libgomp::entry_names.at(index), process().libgomp.entries.at(index)};
  divert(back, address);
}

} // namespace gangway::gcc
