/// What depends on both GCC and the kind of device: the layout of an image, and how a region
/// starts.
#pragma once

#include "plugin/core/device.hpp"
#include "plugin/gcc/process.hpp"

#include <deque>

namespace gangway::gcc {

class Slot;

/// libgomp's handle for a region is the address of one of these.
struct Region {
  Slot *slot = nullptr;
  Kernel kernel;
  std::uint32_t shared_bytes = 0;
  void *host_version = nullptr;
};

struct LoadedImage {
  unsigned version = 0;
  /// As libgomp passed it.
  const void *descriptor = nullptr;
  ModuleHandle module{};
  std::deque<Region> regions;
  std::vector<DeviceRange> variables;
  /// Where libgomp writes the device's number and control variables; may be empty.
  DeviceRange control_variables;
  /// Until it has run.
  std::unique_ptr<Kernel> destructors;
};

/// One for each open device. Every failure has its verdict. `run` is thread-safe; the other calls
/// come under libgomp's lock for the device.
class Convention {
public:
  virtual ~Convention() = default;

  /// Fills in all but the image's version and descriptor, and its regions' slot.
  virtual Result<> load(LoadedImage &image, bool host_can_take_over) = 0;
  virtual Result<> run_destructors(LoadedImage &image) = 0;
  virtual Result<> unload(LoadedImage &image) = 0;
  virtual Result<> run(Region &region, void *variables, void **arguments) = 0;
  /// Whether the device's memory can be written so. `from` is null unless the bytes are the host's.
  virtual Result<> check_write(DevicePointer to, const void *from) = 0;
};

/// `number` is the device's number in OpenMP.
std::unique_ptr<Convention> nvptx_convention(Device &device, int number, const Process &process);

/// Runs the host versions of regions on the memory of a host device.
std::unique_ptr<Convention> host_convention(Device &device, const Process &process);
/// Why the host can't stand in for a device of this program; empty if it can.
std::string obstacle_to_host(const Process &process);

/// From the GOMP_NVPTX_* variables; fails if any of them can't be read.
Result<LoadOptions> nvptx_load_options();

} // namespace gangway::gcc
