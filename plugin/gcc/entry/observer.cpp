// Takes each call that the interposer has caught: starts the devices, makes sure that libgomp can
// do right by the call, and passes it on.
#include "plugin/gcc/devices.hpp"
#include "plugin/gcc/entry/copies.hpp"
#include "plugin/gcc/host_fallback.hpp"
#include "plugin/gcc/kernel_abi/suitability.hpp"
#include "plugin/gcc/libgomp/presence.hpp"
#include "plugin/image/loaded_objects.hpp"
#include "plugin/runtime/bypass.hpp"

#include <dlfcn.h>

namespace gangway::gcc {
namespace {

using interpose::Call;
using interpose::Word;

/// One of the process's libgomps. Gangway serves at most one. Never destroyed.
struct Runtime {
  Libgomp libgomp;
  /// The loaded segment that holds libgomp's code.
  std::string_view segment;
  std::once_flag started;
  std::atomic<bool> has_started{false};
  /// Null unless Gangway serves it, and has devices for it.
  const Process *process = nullptr;
};

/// libgomp opens its plugins by name, and one that is already loaded answers to that. So ours come
/// before any that a DT_RPATH leads to, and the stock ones before ours on LD_LIBRARY_PATH.
Runtime &load_plugins(const Call &call) {
  auto runtime = std::make_unique<Runtime>(Libgomp::holding(call.libgomp),
                                           image::segment_holding(call.libgomp));
  const Result<> served = check_release(runtime->libgomp.release);
  if (!served)
    leave_to_own_runtime(served.error(), ExitMode::with_handlers);
  for (const char *name : {"libgomp-plugin-nvptx.so.1", "libgomp-plugin-gcn.so.1"})
    if (served)
      dlopen((own_plugin_folder() / name).c_str(), RTLD_LAZY);
    else
      open_stock_library(name, call.libgomp, call.libgomp);
  dlerror();
  if (void *other = nullptr; !call.record.compare_exchange_strong(other, runtime.get()))
    return *static_cast<Runtime *>(other);
  return *runtime.release();
}

Failure why_not_served(const Libgomp &libgomp, bool has_served_another) {
  const std::string file = file_holding(libgomp.own_code);
  if (!image::object_contains(libgomp.own_code, "GOMP_OFFLOAD_get_num_devices"))
    return Failure::found(Cause::unavailable,
                          file + " was built without offloading, and runs every region on the host",
                          "put the folder of the compiler's own libgomp.so.1 first");
  if (has_served_another)
    return Failure::found(Cause::unavailable, file + " is the process's second copy of libgomp",
                          "link all libraries that offload with the same libgomp");
  return Failure::found(Cause::unavailable, file + " has loaded another plugin than Gangway's",
                        "link with -Wl,--enable-new-dtags, and preload no plugin; if "
                        "OMP_DISPLAY_ENV is set, unset it");
}

/// Has libgomp count the devices, which the call would do next.
void start(Runtime &runtime) {
  const Libgomp &libgomp = runtime.libgomp;
  if (!check_release(libgomp.release))
    return;
  const bool was_counted = counted_plugins[0] != nullptr;
  const int devices = libgomp.count_devices();
  const Devices *const first = counted_plugins[0];
  const bool is_ours = first != nullptr && first->libgomp.target_ext == libgomp.target_ext;
  if (is_ours && devices == count_all_devices()) {
    if (devices == 0)
      return;
    runtime.process = first->process;
    watch_exit(!was_counted);
  } else if (const auto settings = Settings::from_environment().value_or(Settings{});
             settings.offload_is_disabled) {
    check_offload_is_enabled(settings, ExitMode::with_handlers);
  } else {
    leave_to_own_runtime(why_not_served(libgomp, first != nullptr && !is_ours),
                         ExitMode::with_handlers);
  }
}

/// The device that the construct is for. Null for the host, and if it can't be told.
GccDevice *device_of(const Construct &construct, const Runtime &runtime) {
  const Libgomp &libgomp = runtime.libgomp;
  if (construct.device == Construct::host)
    return nullptr;
  if (construct.is_openacc && libgomp.openacc_thread() != nullptr)
    return static_cast<GccDevice *>(libgomp.attached_device());
  // These don't say which device they use, which matters only once one is closed. The exiting
  // thread can only end a `target data` that it has begun since.
  if (construct.is_openacc || (construct.kind == Kind::end_data && shutdown::is_other_thread()))
    return find_device([&](const GccDevice &target) {
      return construct.is_openacc ? target.is_closed_for_exit() : target.has_lost_data();
    });
  if (!construct.has_device)
    return nullptr;

  const bool is_default = construct.device == Construct::default_device;
  const int number = is_default ? libgomp.default_device() : construct.device;
  GccDevice *const target =
      find_device([&](const GccDevice &each) { return each.number() == number; });
  // From 13, libgomp itself ends a program that asks for `omp_invalid_device`.
  const bool is_refused = number == -4 && libgomp.release >= 13;
  if (target == nullptr && construct.kind == Kind::region && number != Construct::host &&
      !is_refused)
    check_device_number(number, is_default, count_all_devices(), runtime.process->settings,
                        ExitMode::with_handlers);
  return target;
}

Word run_on(GccDevice *target, const Call &call, Construct &construct, const Runtime &runtime) {
  const Kind kind = construct.kind;
  const bool was_closed = target != nullptr && target->is_closed_for_exit();
  const bool is_openmp_region = kind == Kind::region && !construct.is_openacc;
  // A thread gets its device for OpenACC during its first call, and that may be the host.
  const bool is_undecided = construct.is_openacc && runtime.libgomp.openacc_thread() == nullptr;
  bool is_for_device = target != nullptr && !was_closed;

  if (was_closed) {
    // To a test of OpenACC's queues, 1 says that they are idle.
    if (!rule_on_closed_device(construct, *target))
      return kind == Kind::wait ? 1 : 0;
  } else if (target != nullptr && is_openmp_region) {
    // libgomp lists the regions that it has code for among what is mapped.
    is_for_device = runtime.libgomp.is_present(construct.function, target->number()) != 0;
    if (!is_for_device && !target->is_closed_for_exit())
      rule_on_missing_code(construct.function, *target);
  } else if (target != nullptr && kind != Kind::region && kind != Kind::release &&
             !construct.addresses.empty()) {
    check_variables(construct, *target);
  }

  if (kind == Kind::region && !is_for_device)
    set_presence(is_undecided ? Presence::waiting : Presence::absent);
  else if (construct.has_dependences)
    set_presence(Presence::waiting);
  const bool is_openmp_copy = kind == Kind::copy && !construct.is_openacc;
  if (target == nullptr || was_closed)
    return is_openmp_copy ? run_copy(call, runtime.libgomp) : call.forward(call);

  Devices &devices = Devices::of(target->info().vendor);
  region_calls_due += is_openmp_region && is_for_device && devices.runs_in_background ? 2 : 0;
  const Word result = is_openmp_copy ? run_copy(call, runtime.libgomp) : call.forward(call);
  if (target->is_closed_for_exit())
    rule_on_closed_device(construct, *target);
  // With shared memory, libgomp 15 says that everything is present.
  else if (is_openmp_region && is_for_device && !construct.has_run &&
           !(construct.is_nowait && devices.runs_in_background))
    rule_on_missing_code(construct.function, *target);
  // libgomp has put the device addresses that the program asks for among the items, or returns one.
  else if ((kind == Kind::begin_data || kind == Kind::lookup) && target->is_in_use() &&
           !target->is_inherited() && target->is_open())
    devices.perform(*target, [&](GccDevice &own) {
      const auto *const address = reinterpret_cast<const void *>(result);
      return own.device().transfers.await_uploads(kind == Kind::lookup ? std::span(&address, 1)
                                                                       : construct.addresses);
    });
  return result;
}

Word run(const Call &call, Construct &construct, const Runtime &runtime) {
  const PresenceScope stay(Presence::inside);
  GccDevice *const target = device_of(construct, runtime);
  const Word result = run_on(target, call, construct, runtime);
  // A thread may have got its device for OpenACC only now.
  finish_batches(construct, construct.is_openacc && target == nullptr
                                ? device_of(construct, runtime)
                                : target);
  return result;
}

Word observe(const Call &call) {
  // Only the first interposer reports, and the calls that libgomp makes to itself are no
  // constructs.
  static std::atomic<const void *> reporter;
  const void *first = nullptr;
  if (reporter != call.interposer && !reporter.compare_exchange_strong(first, call.interposer) &&
      first != call.interposer)
    return call.forward(call);
  void *const record = call.record.load(std::memory_order_acquire);
  Runtime &runtime = record != nullptr ? *static_cast<Runtime *>(record) : load_plugins(call);
  if (Construct::current() != nullptr && image::lies_in(runtime.segment, call.site))
    return call.forward(call);

  Construct construct(call);
  const Kind kind = construct.kind;
  const bool only_asks = kind == Kind::setting || kind == Kind::query;
  if (has_fatal_error()) {
    if (runtime.has_started && (only_asks || kind == Kind::lookup))
      return call.forward(call);
    // This first lets the thread that has failed finish its report.
    if (kind != Kind::release)
      fatal_exit(ExitMode::with_handlers);
    return 0;
  }
  if (!runtime.has_started.load(std::memory_order_acquire)) {
    // libgomp may not need the count for these.
    const bool is_for_host = construct.device == Construct::host && !construct.is_openacc;
    const bool is_old = runtime.libgomp.release < 14;
    if ((is_for_host && (is_old || kind == Kind::allocate) && kind != Kind::copy) ||
        (kind == Kind::setting &&
         (is_old || !Settings::from_environment().value_or(Settings{}).offload_is_mandatory)))
      return call.forward(call);
    std::call_once(runtime.started, start, runtime);
    runtime.has_started = true;
  }
  if (runtime.process == nullptr || (only_asks && !construct.is_openacc))
    return call.forward(call);
  if (may_have_stuck_lock() && construct.device != Construct::host) {
    if (kind == Kind::release || kind == Kind::lookup)
      return 0;
    fatal_exit(ExitMode::with_handlers, explain("a forked child can't use a device",
                                                refusal_for_child(runtime.process->errors)));
  }
  const Word result = run(call, construct, runtime);
  // A routine would give an error code, which most programs ignore.
  if (has_fatal_error())
    fatal_exit(ExitMode::with_handlers);
  return result;
}

} // namespace
} // namespace gangway::gcc

gangway::interpose::Word gangway::interpose::gangway_private_observe_1(const Call &call) try {
  return gcc::observe(call);
} catch (const std::bad_alloc &) {
  fatal_exit(ExitMode::with_handlers, out_of_host_memory);
}
