#include "plugin/interpose/router.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

namespace gangway::interpose {
namespace {

/// Keeps the look-ups' failures from the program.
struct Quiet {
  Quiet() = default;
  Quiet(const Quiet &) = delete;
  Quiet &operator=(const Quiet &) = delete;
  ~Quiet() {
    dlerror();
    errno = program_errno;
  }

  const int program_errno = errno;
};

link_map *object_at(const void *address) {
  Dl_info symbol;
  link_map *object = nullptr;
  dladdr1(address, &symbol, reinterpret_cast<void **>(&object), RTLD_DL_LINKMAP);
  return object;
}

void *open_loaded(const char *name) { return dlopen(name, RTLD_LAZY | RTLD_NOLOAD); }

/// Null if the tag is absent. The loader has added the base to some entries, and not to others.
const char *table_of(const ElfW(Dyn) * entry, ElfW(Addr) base, ElfW(Sxword) tag) {
  for (; entry != nullptr && entry->d_tag != DT_NULL; ++entry)
    if (entry->d_tag == tag)
      return reinterpret_cast<const char *>(entry->d_un.d_ptr +
                                            (entry->d_un.d_ptr < base ? base : 0));
  return nullptr;
}

/// The record that lies at an offset from another; null at the end of their list.
template <class T>
const T *after(const void *record, std::size_t offset) {
  return offset != 0 ? reinterpret_cast<const T *>(static_cast<const char *>(record) + offset)
                     : nullptr;
}

/// The file from which an object imports a symbol version; null if it imports none such.
const char *provider_of(const ElfW(Dyn) * dynamic, ElfW(Addr) base, const char *version) {
  const char *const names = table_of(dynamic, base, DT_STRTAB);
  for (const auto *file =
           reinterpret_cast<const ElfW(Verneed) *>(table_of(dynamic, base, DT_VERNEED));
       file != nullptr; file = after<ElfW(Verneed)>(file, file->vn_next))
    for (const auto *need = after<ElfW(Vernaux)>(file, file->vn_aux); need != nullptr;
         need = after<ElfW(Vernaux)>(need, need->vna_next))
      if (std::strcmp(names + need->vna_name, version) == 0)
        return names + file->vn_file;
  return nullptr;
}

/// The library that the caller's object was linked with for that version, whatever its name. After
/// a tail call the return address is in another object, and then the newest importer answers.
/// The caller itself is never opened: that would run constructors before their time.
class Provider {
public:
  Provider(const void *caller, const char *version)
      : caller_(reinterpret_cast<std::uintptr_t>(caller)), version_(version) {
    dl_iterate_phdr(examine, this);
    handle = file_[0] != '\0' ? open_loaded(file_) : nullptr;
  }
  Provider(const Provider &) = delete;
  Provider &operator=(const Provider &) = delete;
  ~Provider() {
    if (handle != nullptr)
      dlclose(handle);
  }

  void *handle;

private:
  static int examine(dl_phdr_info *object, std::size_t, void *data) {
    auto &self = *static_cast<Provider *>(data);
    const char *file = nullptr;
    bool is_callers = false;
    for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      const std::uintptr_t start = object->dlpi_addr + segment.p_vaddr;
      is_callers |= segment.p_type == PT_LOAD && self.caller_ - start < segment.p_memsz;
      if (segment.p_type == PT_DYNAMIC)
        file = provider_of(reinterpret_cast<const ElfW(Dyn) *>(start), object->dlpi_addr,
                           self.version_);
    }
    if (file != nullptr)
      std::snprintf(self.file_, sizeof self.file_, "%s", file);
    return file != nullptr && is_callers ? 1 : 0;
  }

  const std::uintptr_t caller_;
  const char *const version_;
  char file_[PATH_MAX] = "";
};

/// As the loader binds a versioned reference: to that version, or to a library that has no versions
/// at all, as most profilers do. `local` is the handle to try after the global scope, or null.
void *definition_of(const Function &function, void *local) {
  if (void *const first = dlsym(RTLD_NEXT, function.name))
    if (const link_map *object = object_at(first);
        object != nullptr && table_of(object->l_ld, 0, DT_VERDEF) == nullptr)
      return first;
  if (void *const exact = dlvsym(RTLD_NEXT, function.name, function.version))
    return exact;
  if (local == nullptr)
    return nullptr;
  void *const exact = dlvsym(local, function.name, function.version);
  return exact != nullptr ? exact : dlsym(local, function.name);
}

} // namespace

std::size_t Router::find(const void *runtime) const {
  for (std::size_t index = 0; index < routes_.size(); ++index)
    if (const Route *route = routes_[index]; route != nullptr && route->runtime == runtime)
      return index + 1;
  return 0;
}

std::size_t Router::add(const void *runtime) {
  if (const std::size_t known = find(runtime))
    return known;
  void *const memory = std::malloc(sizeof(Route));
  if (memory == nullptr)
    fail("the host has no memory left", "an allocation failed", "ask for more memory");
  auto *const route = new (memory) Route{runtime, open_loaded(object_at(runtime)->l_name)};
  for (std::size_t index = 0; index < functions_.size(); ++index)
    route->next[index] = definition_of(functions_[index], route->handle);
  if (adjust_ != nullptr)
    adjust_(*route);
  for (std::size_t index = 0; index < routes_.size(); ++index) {
    Route *other = nullptr;
    if (routes_[index].compare_exchange_strong(other, route))
      return index + 1;
    if (other->runtime == runtime) {
      std::free(memory);
      return index + 1;
    }
  }
  fail("a device construct can't run", "the process has more than 16 copies of its OpenMP runtime",
       "link its libraries with one");
}

Route *Router::route_by_caller(std::size_t function, const void *caller) {
  constexpr std::uintptr_t page_bytes = 4096;
  const std::uintptr_t page = reinterpret_cast<std::uintptr_t>(caller) / page_bytes;
  std::atomic<std::uintptr_t> &known = callers_[page % callers_.size()];
  if (const std::uintptr_t entry = known; entry / page_bytes == page)
    return routes_[entry % page_bytes - 1];

  const Quiet quiet;
  const void *const global = dlsym(RTLD_NEXT, marker_);
  if (global != nullptr && routes_[0] == nullptr)
    return only_route_ = routes_[add(global) - 1].load();
  const Provider provider(caller, version_ != nullptr ? version_ : functions_[function].version);
  const void *const own = provider.handle != nullptr ? dlsym(provider.handle, marker_) : nullptr;
  // An object that has used its own runtime keeps it when another enters the global scope.
  const void *const runtime = global == nullptr || find(own) != 0 ? own : global;
  if (runtime == nullptr)
    return nullptr;
  const std::size_t number = add(runtime);
  known = page * page_bytes + number;
  return routes_[number - 1];
}

void *Router::next(const Route *route, std::size_t function, const void *caller) const {
  if (route != nullptr)
    return route->next[function];
  const Quiet quiet;
  return definition_of(functions_[function], Provider(caller, functions_[function].version).handle);
}

void Router::forget_callers() {
  for (std::atomic<std::uintptr_t> &known : callers_)
    known = 0;
}

void *libgangway_function(const char *name) {
  const Quiet quiet;
  void *core = open_loaded("libgangway.so");
  if (core == nullptr) {
    constexpr char from_here[] = "/../libgangway.so";
    char path[PATH_MAX + sizeof from_here] = "";
    dlinfo(object_at(reinterpret_cast<const void *>(&libgangway_function)), RTLD_DI_ORIGIN, path);
    std::memcpy(path + std::strlen(path), from_here, sizeof from_here);
    core = dlopen(path, RTLD_NOW);
  }
  if (core == nullptr)
    fail("Gangway's core can't be loaded", dlerror(), "install Gangway again");
  return dlsym(core, name);
}

void fail(const char *subject, const char *cause, const char *cure) {
  dprintf(STDERR_FILENO, "gangway: error: %s\n  cause: %s\n  cure:  %s\n", subject, cause, cure);
  _exit(127);
}

void fail_to_find(const Function &function) {
  fail(function.name, "the program calls this function, and no OpenMP runtime of its defines it",
       "link it with -fopenmp and its offload flags, and run it with its compiler's runtime");
}

} // namespace gangway::interpose

/// AddressSanitizer would end a program whose first library is not its own.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::visibility("default")]] const char *__asan_default_options() {
  return "verify_asan_link_order=0";
}
