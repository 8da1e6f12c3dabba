#pragma once

#include "plugin/gcc/gcc_device.hpp"

namespace gangway::gcc {

/// The events of OpenACC's profiling interface that are a plugin's to send, for the construct that
/// the calling thread is in. It sends none unless a tool has asked for some. Used by one thread.
class AccProfiler {
public:
  enum class Event : int { allocation = 8, release, launch = 18, launched, upload, uploaded };

  AccProfiler(const GccDevice &target, bool is_wanted = true);

  bool is_watched() const { return construct_ != nullptr; }
  void data(Event event, DevicePointer device, std::size_t bytes = 0, const void *host = nullptr);
  void kernel(Event event, const OutlinedRegion &outlined, Dimensions dimensions);

private:
  template <class Details>
  void send(Details details);

  const Libgomp &libgomp_;
  Vendor vendor_;
  /// libgomp's records, each of which starts with the field that a plugin sets.
  Event *construct_ = nullptr;
  int *interface_ = nullptr;
  /// What the tool has left in the last event. It gets that back at the end of a pair.
  void *for_tool_ = nullptr;
};

} // namespace gangway::gcc
