#include "plugin/core/threads.hpp"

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

} // namespace

bool start_own_thread(const char *name, void *(*function)(void *), void *argument) {
  // The thread inherits the mask.
  sigset_t all;
  sigset_t callers;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &callers);
  pthread_t thread{};
  const int error = pthread_create(&thread, nullptr, function, argument);
  pthread_sigmask(SIG_SETMASK, &callers, nullptr);
  if (error != 0)
    return false;
  pthread_setname_np(thread, name);
  pthread_detach(thread);
  return true;
}

bool is_on_own_stack(const void *address) {
  thread_local const std::span<const std::byte> stack = find_own_stack();
  const std::uintptr_t offset =
      reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(stack.data());
  return offset < stack.size();
}

} // namespace gangway
