/// What depends on both GCC and the kind of device: the layout of an image, and how a region
/// starts.
#pragma once

#include "plugin/core/device.hpp"
#include "plugin/gcc/control_variables.hpp"
#include "plugin/gcc/process.hpp"
#include "plugin/gcc/tuning.hpp"

#include <deque>

namespace gangway::gcc {

class Slot;
struct LoadedImage;

/// libgomp's handle for a region is the address of one of these.
struct Region {
  Slot *slot = nullptr;
  const LoadedImage *image = nullptr;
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
  struct {
    GcnTuning sizes;
    DevicePointer heap = DevicePointer::null;
    bool loops_over_teams = false;
  } amd;

  /// 1 for GCC 12, 2 for GCC 13, and 3 for GCC 14 to 16.
  unsigned layout() const { return version >> 16; }
  const char *control_variables_name() const {
    return layout() >= 2 ? "__gomp_additional_icvs" : "__gomp_device_num";
  }
};

/// The teams and the thread limit that a region asks for: 0 where it leaves them open, and less
/// where only the device knows them.
struct Request {
  std::intptr_t teams = 0;
  std::intptr_t threads = 0;
  /// What it was read from. They may be on the stack of the function with the region.
  void **words = nullptr;
  bool in_background = false;

  static Request read(void **words);
  Request with_defaults(const ControlVariables &initial) const;
  /// Each kernel stores its numbers of teams and threads in variables of its image, from which
  /// `distribute` and `parallel` then work. `blocks` and `warps` are what is launched.
  SharedState stored_in(const LoadedImage &image, std::uint32_t blocks, std::uint32_t warps) const;
};

/// One for each open device. Every failure has its verdict. `run` is thread-safe; the other calls
/// come under libgomp's lock for the device.
class Convention {
public:
  virtual ~Convention() = default;

  /// Fills in all but the image's version and descriptor, and its regions' slot and image.
  virtual Result<> load(LoadedImage &image, bool host_can_take_over) = 0;
  /// Runs constructors or destructors, on one thread.
  virtual Result<> run_alone(const LoadedImage &image, Kernel &kernel) = 0;
  virtual Result<> unload(LoadedImage &image) = 0;
  virtual Result<> run(Region &region, void *variables, Request request) = 0;
  /// Whether the device's memory can be written so. `from` is null unless the bytes are the host's.
  virtual Result<> check_write(DevicePointer to, const void *from) = 0;
};

/// `number` is the device's number in OpenMP.
std::unique_ptr<Convention> nvptx_convention(Device &device, int number, const Process &process);
std::unique_ptr<Convention> gcn_convention(Device &device, int number, const Process &process);

/// Runs the host versions of regions on the memory of a host device.
std::unique_ptr<Convention> host_convention(Device &device, const Process &process);
/// Why the host can't stand in for a device of this program; empty if it can.
std::string obstacle_to_host(const Process &process);

/// Refuses an image that needs what this Gangway or the device lacks. The count is read only where
/// the image's layout has it.
Result<> check_features(const LoadedImage &image, bool knows_device_layout,
                        const unsigned *indirect_function_count, const DeviceFacts &device);

/// Fills them in, and hides them from libgomp, unless it can be trusted with them.
Result<> set_control_variables(Device &device, LoadedImage &image, const ControlVariables &initial);

} // namespace gangway::gcc
