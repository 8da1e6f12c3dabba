#pragma once

#include "plugin/device/device.hpp"
#include "plugin/gcc/libgomp/presence.hpp"
#include "plugin/interpose/call.hpp"

#include <span>

namespace gangway {
class OffloadDevice;
}

namespace gangway::gcc {

using interpose::Kind;

/// A directive or a device routine that a thread is in, from the program's call to its return. It
/// lives on that thread's stack. Between those bounds it is the thread's `current` one, which is
/// how the plugin's entry points learn what libgomp calls them for.
class Construct {
public:
  /// Device numbers, whichever way the call has of saying them.
  static constexpr int host = -1;
  static constexpr int default_device = -5;

  explicit Construct(const interpose::Call &call);
  Construct(const Construct &) = delete;
  Construct &operator=(const Construct &) = delete;
  ~Construct();

  /// Null without the interposer, and in a task that libgomp has deferred, unless that runs while a
  /// construct waits for its dependences.
  static Construct *current();

  /// The region that the current construct is running on this device. Null if there is none.
  static Region *current_region(const Device &device);

  /// Whether it may copy anything from the device.
  bool copies_back() const;

  Kind kind;
  /// The return address in the program.
  const void *site;
  bool is_openacc;
  /// False for a routine.
  bool is_directive;
  /// OpenMP's device number, if `has_device`. OpenACC has a device for each thread.
  int device = default_device;
  bool has_device = false;
  bool is_nowait = false;
  /// libgomp may run other tasks inside it, for any length of time.
  bool has_dependences = false;
  /// A region's host version.
  const void *function = nullptr;
  /// A directive's items. A map kind has the alignment in its high byte.
  std::span<const void *const> addresses;
  std::span<const std::size_t> sizes;
  std::span<const unsigned short> map_kinds;
  /// libgomp has asked the plugin to run the region.
  bool has_run = false;
  /// The run of a target region, once libgomp has asked whether the plugin can run it, and its
  /// device.
  std::optional<Region> region;
  const Device *region_device = nullptr;
  /// Set by another thread that has made this construct's copies on that device.
  std::atomic<const OffloadDevice *> target_to_attach{nullptr};
  /// Changed only by `set_presence`.
  Presence presence = gcc::presence();

private:
  Construct *const outer_;
};

} // namespace gangway::gcc
