#include "plugin/llvm/libomp/ompt.hpp"

#include "plugin/image/loaded_objects.hpp"
#include "plugin/llvm/libomp/libomp.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <mutex>

namespace gangway::llvm::ompt {

using Word = std::uint64_t;
using Lookup = void *(*)(const char *name);

/// The signatures are those of omp-tools.h, where an `ompt_data_t` is a word too.
struct Callbacks {
  Lookup lookup;
  Word *(*task_data)();
  Word *(*target_task_data)();
  void (*initialize)(int, const char *, void *, Lookup, const char *);
  void (*finalize)(int);
  void (*load)(int, const char *, std::int64_t, void *, std::size_t, const void *, void *, Word);
  void (*unload)(int, Word);
  void (*target)(ConstructKind, int, int, Word *, Word, const void *);
  void (*target_emi)(ConstructKind, int, int, Word *, Word *, Word *, const void *);
  void (*data)(Word, Word, DataKind, Word, int, Word, int, std::size_t, const void *);
  void (*data_emi)(int, Word *, Word *, Word *, DataKind, Word, int, Word, int, std::size_t,
                   const void *);
  void (*submit)(Word, Word, unsigned);
  void (*submit_emi)(int, Word *, Word *, unsigned);
};

namespace {

enum Endpoint { scope_begin = 1, scope_end };

std::atomic<int> host_device{0};

Word new_number() {
  static std::atomic<Word> last{0};
  return ++last;
}

int take_callbacks(Lookup lookup, int, Word *) {
  static Callbacks found{lookup};
  found.task_data = reinterpret_cast<Word *(*)()>(lookup("ompt_get_task_data"));
  found.target_task_data = reinterpret_cast<Word *(*)()>(lookup("ompt_get_target_task_data"));
  const auto get = reinterpret_cast<int (*)(int, void *)>(lookup("ompt_get_callback"));
  if (get == nullptr || found.task_data == nullptr || found.target_task_data == nullptr)
    return 0;
  int count = 0;
  const auto bind = [&](int event, auto &callback) {
    count += get(event, static_cast<void *>(&callback));
  };
  bind(8, found.target);
  bind(9, found.data);
  bind(10, found.submit);
  bind(12, found.initialize);
  bind(13, found.finalize);
  bind(14, found.load);
  bind(15, found.unload);
  bind(33, found.target_emi);
  bind(34, found.data_emi);
  bind(35, found.submit_emi);
  if (count != 0)
    callbacks = &found;
  return 1;
}

/// The tool's callbacks, which are all null once it has ended.
const Callbacks &wanted() {
  static const Callbacks none{};
  const Callbacks *found = callbacks;
  return found != nullptr ? *found : none;
}

void report(const Construct &construct, Context &context, Endpoint endpoint) {
  const Callbacks &tool = wanted();
  if (tool.target_emi != nullptr)
    tool.target_emi(construct.kind, endpoint, construct.device, context.task, context.target_task,
                    &context.target, context.call_site);
  else if (tool.target != nullptr)
    tool.target(construct.kind, endpoint, construct.device, context.task, context.target,
                context.call_site);
}

void report(const DataOperation &operation, Context &context, Endpoint endpoint) {
  const auto number = [](int device) {
    return device == DataOperation::host ? host_device.load() : device;
  };
  const auto &[kind, from, from_device, to, to_device, bytes] = operation;
  const Callbacks &tool = wanted();
  if (tool.data_emi != nullptr)
    tool.data_emi(endpoint, context.target_task, &context.target, &context.operation, kind, from,
                  number(from_device), to, number(to_device), bytes, context.call_site);
  // With one call for both ends, only the later can tell an allocation's address.
  else if (tool.data != nullptr && (endpoint == scope_end) == (kind == DataKind::allocate))
    tool.data(context.target, new_number(), kind, from, number(from_device), to, number(to_device),
              bytes, context.call_site);
}

} // namespace

bool is_installed() {
  if (const char *libraries = std::getenv("OMP_TOOL_LIBRARIES"); libraries && *libraries != '\0')
    return true;
  // libomp has a weak one of its own.
  const void *start = dlsym(RTLD_DEFAULT, "ompt_start_tool");
  const void *libomp = dlsym(RTLD_DEFAULT, "ompt_libomp_connect");
  dlerror();
  return start != nullptr && libomp != nullptr && !image::are_in_one_object(start, libomp);
}

void connect(int host_number) {
  host_device = host_number;
  struct Connection {
    int (*initialize)(Lookup, int, Word *) = take_callbacks;
    void (*finalize)(Word *) = [](Word *) { callbacks = nullptr; };
    Word data = 0;
  };
  static Connection connection;
  static std::atomic<bool> is_done{false};
  if (is_done)
    return;
  // Not under a lock of ours: the loader's may be held by a thread that comes here too.
  void *entry = find_in_libomp("ompt_libomp_connect");
  static std::recursive_mutex mutex;
  const std::scoped_lock lock(mutex);
  if (entry != nullptr && !is_done)
    reinterpret_cast<void (*)(Connection *)>(entry)(&connection);
  is_done = true;
}

void note_opened(int device, const char *type, void *identity) {
  if (const Callbacks &tool = wanted(); tool.initialize != nullptr)
    tool.initialize(device, type, identity, tool.lookup, nullptr);
}

void note_closed(int device) {
  if (const Callbacks &tool = wanted(); tool.finalize != nullptr)
    tool.finalize(device);
}

void note_loaded(int device, const char *file, std::string_view image) {
  if (const Callbacks &tool = wanted(); tool.load != nullptr)
    tool.load(device, file, -1, nullptr, image.size(), image.data(), nullptr,
              reinterpret_cast<Word>(image.data()));
}

void note_unloaded(int device, std::string_view image) {
  if (const Callbacks &tool = wanted(); tool.unload != nullptr)
    tool.unload(device, reinterpret_cast<Word>(image.data()));
}

void Construct::begin(Context &context) const {
  if (const Callbacks &tool = wanted(); tool.task_data != nullptr)
    context = {context.call_site, tool.task_data(), tool.target_task_data(),
               tool.target_emi != nullptr ? 0 : new_number()};
  report(*this, context, scope_begin);
}

void Construct::end(Context &context) const { report(*this, context, scope_end); }

void Launch::begin(Context &context) const {
  if (const Callbacks &tool = wanted(); tool.submit_emi != nullptr)
    tool.submit_emi(scope_begin, &context.target, &context.operation, teams);
  else if (tool.submit != nullptr)
    tool.submit(context.target, new_number(), teams);
}

void Launch::end(Context &context) const {
  if (const Callbacks &tool = wanted(); tool.submit_emi != nullptr)
    tool.submit_emi(scope_end, &context.target, &context.operation, teams);
}

void DataOperation::begin(Context &context) const { report(*this, context, scope_begin); }

void DataOperation::end(Context &context) const { report(*this, context, scope_end); }

} // namespace gangway::llvm::ompt
