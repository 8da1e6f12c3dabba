// The way into every call, and the calls that start and stop the driver.
#include "simulator/hsa/call.hpp"

#include "simulator/hsa/queue.hpp"

#include <pthread.h>

#include <cstdlib>

namespace gangway::simulator::hsa {
namespace {

#define GANGWAY_NAME(name) #name,
constexpr std::string_view entry_names[] = {GANGWAY_SIMULATOR_HSA_FALLIBLE(
    GANGWAY_NAME) GANGWAY_SIMULATOR_HSA_ATOMIC_FUNCTIONS(GANGWAY_NAME)};
constexpr std::string_view fallible_names[] = {GANGWAY_SIMULATOR_HSA_FALLIBLE(GANGWAY_NAME)};
#undef GANGWAY_NAME

constexpr DriverApi api{Vendor::hsa, entry_names, std::size(fallible_names),
                        HSA_STATUS_ERROR_OUT_OF_RESOURCES, HSA_STATUS_ERROR};

Driver &the_driver() {
  static Driver &driver = *new Driver(api);
  return driver;
}

/// A child still gets answers to its questions, so it needs the objects in one piece.
void watch_process() {
  pthread_atfork([] { the_driver().mutex.lock(); }, [] { the_driver().mutex.unlock(); },
                 [] {
                   Driver &driver = the_driver();
                   driver.forked = true;
                   // The old one still lists the parent's waiting threads.
                   std::construct_at(&driver.signal_changed);
                   driver.mutex.unlock();
                 });
  std::atexit([] { the_driver().exiting = true; });
}

bool needs_no_start(Entry entry) {
  return entry == Entry::hsa_init || entry == Entry::hsa_status_string;
}

/// ROCr answers these from its own tables. The others reach the kernel, which refuses a child.
bool works_in_a_child(Entry entry) {
  const std::string_view name = entry_names[static_cast<std::size_t>(entry)];
  return needs_no_start(entry) || entry == Entry::hsa_shut_down || name.contains("_get_") ||
         name.contains("_iterate_");
}

/// ROCr's own texts start with the code's name too.
const char *text_of(const Code &code) {
  static auto &texts = *new std::map<std::int64_t, std::string>;
  return texts.try_emplace(code.number, std::string(code.name) + ": " + code.meaning)
      .first->second.c_str();
}

} // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): `serve_call` catches what the lambda throws
hsa_status_t serve(Entry entry, CallBody<Call> body) noexcept {
  const auto run = [&](std::string_view name, std::optional<int> injected) -> int {
    if (injected)
      return *injected;
    Driver &driver = the_driver();
    Call call(driver);
    require(driver.users != 0 || needs_no_start(entry), HSA_STATUS_ERROR_NOT_INITIALIZED);
    if (driver.forked)
      note_clean_up_in_child(name);
    require(!driver.forked || works_in_a_child(entry), HSA_STATUS_ERROR_OUT_OF_RESOURCES);
    body(call);
    return call.result;
  };
  return static_cast<hsa_status_t>(serve_call(api, static_cast<std::size_t>(entry), run));
}

void abort_in(Entry entry, std::string_view reason) {
  abort_with(std::string(entry_names[static_cast<std::size_t>(entry)]).append(": ").append(reason));
}

extern "C" {

hsa_status_t hsa_init() {
  return serve(Entry::hsa_init, [](Call &call) {
    Driver &driver = call.driver;
    if (!driver.bad_setting.empty()) {
      note(driver.bad_setting);
      throw Refusal{HSA_STATUS_ERROR_INVALID_ARGUMENT};
    }
    require(!driver.exiting && (driver.users != 0 || !driver.forked),
            HSA_STATUS_ERROR_OUT_OF_RESOURCES);
    if (driver.every_agent.empty())
      watch_process();
    if (driver.users == 0)
      driver.start();
    ++driver.users;
  });
}

hsa_status_t hsa_shut_down() {
  return serve(Entry::hsa_shut_down, [](Call &call) {
    Driver &driver = call.driver;
    if (--driver.users != 0 || driver.forked)
      return;
    for (const auto &[address, queue] : driver.queues)
      queue->abort_unless_closable("hsa_shut_down");
    driver.stop();
  });
}

hsa_status_t hsa_status_string(hsa_status_t status, const char **status_string) {
  return serve(Entry::hsa_status_string, [&](Call &) {
    const Code *code = find_code(Vendor::hsa, status);
    require(code != nullptr);
    out(status_string) = text_of(*code);
  });
}

hsa_status_t hsa_amd_register_system_event_handler(hsa_amd_system_event_callback_t callback,
                                                   void *data) {
  return serve(Entry::hsa_amd_register_system_event_handler, [&](Call &call) {
    require(callback != nullptr);
    call.driver.event_handlers.push_back({callback, data});
  });
}

} // extern "C"
} // namespace gangway::simulator::hsa

gangway::simulator::DriverState &gangway::simulator::this_driver() { return hsa::the_driver(); }
