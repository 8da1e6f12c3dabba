#include "plugin/os/threads.hpp"

#include <pthread.h>

#include <csignal>
#include <cstdint>
#include <span>

namespace gangway {
namespace {

std::span<const std::byte> find_own_stack() {
  pthread_attr_t attributes;
  void *lowest = nullptr;
  std::size_t size = 0;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
  }
  return {static_cast<const std::byte *>(lowest), size};
}

bool start_detached(const char *name, const pthread_attr_t *attributes, void *(*function)(void *),
                    void *argument) {
  pthread_t thread{};
  if (pthread_create(&thread, attributes, function, argument) != 0)
    return false;
  pthread_setname_np(thread, name);
  pthread_detach(thread);
  return true;
}

} // namespace

bool start_own_thread(const char *name, void *(*function)(void *), void *argument) {
  // The thread inherits the mask.
  sigset_t all;
  sigset_t callers;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &callers);
  const bool has_started = start_detached(name, nullptr, function, argument);
  pthread_sigmask(SIG_SETMASK, &callers, nullptr);
  return has_started;
}

bool start_twin_thread(const char *name, void *(*function)(void *), void *argument) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  // An unknown size is 0, which is refused and leaves the default.
  pthread_attr_setstacksize(&attributes, find_own_stack().size());
  const bool has_started = start_detached(name, &attributes, function, argument);
  pthread_attr_destroy(&attributes);
  return has_started;
}

bool is_on_own_stack(const void *address) {
  // Kept for each thread: for the main one, glibc reads /proc/self/maps, which takes as long as
  // dozens of launches.
  thread_local const std::span<const std::byte> stack = find_own_stack();
  const std::uintptr_t offset =
      reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(stack.data());
  return offset < stack.size();
}

} // namespace gangway
