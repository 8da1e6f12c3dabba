/// What the interposer calls in libgangway.so. The interface is private. Its names end in a number
/// that changes with it, since a process may hold the libraries of two installations.
#pragma once

#include <atomic>
#include <cstdint>

namespace gangway::interpose {

/// An argument or a result. All that the interposed functions pass are integers or pointers.
using Word = std::uintptr_t;

/// What a function of libgomp's does with a device.
enum class Kind : std::uint8_t {
  /// Registers or withdraws an image. libgangway.so is not told.
  registration,
  /// Reads a control variable, which makes libgomp count devices only if they are mandatory.
  setting,
  /// Counts the devices, or asks about one.
  query,
  region,
  begin_data,
  end_data,
  update,
  enter_data,
  exit_data,
  allocate,
  /// Frees or unmaps, and copies nothing back.
  release,
  /// Asks what is mapped.
  lookup,
  copy,
  /// Waits for OpenACC's queues, or asks whether they are idle.
  wait,
  other,
};

struct Function {
  const char *name;
  const char *version;
  /// How many arguments it has, besides a variable list.
  int words;
  Kind kind = Kind::other;
  /// Which of them is an OpenMP device number, of a copy its source's. -1 if none is.
  int device_word = -1;
};

/// A program's call of a device function of libgomp's. It lives on the caller's stack.
struct Call {
  const Function &function;
  const Word *words;
  /// The return address in the program.
  const void *site;
  /// Some address in the libgomp that gets the call.
  const void *libgomp;
  /// Where libgangway.so keeps its own record of that libgomp. Null at first.
  std::atomic<void *> &record;
  /// Tells one interposer from another: a linked program may have a preloaded one as well.
  const void *interposer;
  void *next;
  /// Calls `next`, which is the definition that the program would have reached.
  Word (*forward)(const Call &);
};

extern "C" {

/// Makes the call, and gives its result. It may end the process instead.
[[gnu::visibility("default")]] Word gangway_private_observe_1(const Call &call);

/// Takes an address in the libomptarget that the program has loaded. Gives the handle of the
/// library that is to get all of its calls instead, or null to leave them as they are.
[[gnu::visibility("default")]] void *gangway_private_choose_omptarget_1(const void *omptarget);
}

} // namespace gangway::interpose
