// The way into every call, and the calls that start and stop the driver.
#include "simulator/hsa/call.hpp"

#include "simulator/engine/note.hpp"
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

struct Process {
  Driver driver;
  /// Of a setting that can't be read.
  std::string complaint;
};
std::atomic<const Process *> started_process;
std::atomic<bool> exiting;

Process *create_process() {
  const auto settings = Settings::from_environment();
  const auto faults =
      FaultPlan::parse(settings ? settings->faults : "", Vendor::hsa, fallible_names);
  auto *created =
      new Process{Driver(settings.value_or(Settings{}), faults.value_or(FaultPlan{}), entry_names)};
  if (!settings)
    created->complaint = settings.error();
  else if (!faults)
    created->complaint = "GANGWAY_SIM_FAULT: " + faults.error();
  started_process = created;
  return created;
}

Process &process() {
  static Process &instance = *create_process();
  return instance;
}

[[gnu::destructor]] void write_call_counts() {
  const Process *state = started_process;
  if (state != nullptr && !state->driver.forked)
    state->driver.counts.write();
}

/// A child still gets answers to its questions, so it needs the objects in one piece.
void watch_process() {
  pthread_atfork([] { process().driver.mutex.lock(); }, [] { process().driver.mutex.unlock(); },
                 [] {
                   Driver &driver = process().driver;
                   driver.forked = true;
                   // The old one still lists the parent's waiting threads.
                   std::construct_at(&driver.signal_changed);
                   driver.mutex.unlock();
                 });
  std::atexit([] { exiting = true; });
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

std::string naming(Entry entry, std::string_view reason) {
  return std::string(entry_names[static_cast<std::size_t>(entry)]).append(": ").append(reason);
}

/// ROCr's own texts start with the code's name too.
const char *text_of(const Code &code) {
  static auto &texts = *new std::map<std::int64_t, std::string>;
  return texts.try_emplace(code.number, std::string(code.name) + ": " + code.meaning)
      .first->second.c_str();
}

} // namespace

hsa_status_t serve(Entry entry, Body body) noexcept try {
  Driver &driver = process().driver;
  if (const std::optional<int> code = driver.count(entry))
    return static_cast<hsa_status_t>(*code);
  Call call(driver);
  require(driver.users != 0 || needs_no_start(entry), HSA_STATUS_ERROR_NOT_INITIALIZED);
  if (driver.forked)
    note_clean_up_in_child(entry_names[static_cast<std::size_t>(entry)]);
  require(!driver.forked || works_in_a_child(entry), HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  body(call);
  return call.result;
} catch (const Refusal &refusal) {
  return static_cast<hsa_status_t>(refusal.code);
} catch (const Complaint &complaint) {
  note(naming(entry, complaint.reason));
  return static_cast<hsa_status_t>(complaint.code);
} catch (const std::bad_alloc &) {
  return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
} catch (const std::exception &error) {
  note(error.what());
  return HSA_STATUS_ERROR;
}

void serve_atomic(Entry entry, Body body) noexcept try {
  Call call(process().driver);
  body(call);
} catch (const Refusal &refusal) {
  abort_with(naming(entry, find_code(Vendor::hsa, refusal.code)->meaning));
} catch (const std::exception &error) {
  abort_with(naming(entry, error.what()));
}

Call::~Call() {
  if (lock.owns_lock())
    lock.unlock();
  if (!driver.forked)
    driver.scheduler.start_new_work();
}

void Call::wait(const Ticket &work) {
  lock.unlock();
  driver.scheduler.wait(work);
  lock.lock();
}

void Call::visit(std::vector<std::uint64_t> handles,
                 const std::function<hsa_status_t(std::uint64_t)> &function) {
  lock.unlock();
  for (auto next = handles.begin(); next != handles.end() && result == HSA_STATUS_SUCCESS; ++next)
    result = function(*next);
}

extern "C" {

hsa_status_t hsa_init() {
  return serve(Entry::hsa_init, [](Call &call) {
    Driver &driver = call.driver;
    if (!process().complaint.empty()) {
      note(process().complaint);
      throw Refusal{HSA_STATUS_ERROR_INVALID_ARGUMENT};
    }
    require(!exiting && (driver.users != 0 || !driver.forked), HSA_STATUS_ERROR_OUT_OF_RESOURCES);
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

gangway::simulator::Checks &gangway::simulator::checks_of_this_driver() {
  return hsa::process().driver.checks;
}
