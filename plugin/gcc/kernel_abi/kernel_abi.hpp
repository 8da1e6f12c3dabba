/// What depends on both GCC and the kind of device: the layout of an image, and how a region
/// starts.
#pragma once

#include "plugin/gcc/kernel_abi/control_variables.hpp"
#include "plugin/gcc/kernel_abi/mailbox.hpp"
#include "plugin/gcc/kernel_abi/tuning.hpp"
#include "plugin/gcc/libgomp/libgomp.hpp"
#include "plugin/optimizer/openmp/report.hpp"
#include "plugin/runtime/device_image.hpp"
#include "plugin/runtime/occupancy.hpp"
#include "plugin/runtime/offload_device.hpp"

#include <deque>
#include <functional>

namespace gangway::gcc {

struct LoadedImage;

/// The shape of an OpenACC kernel's launch. 0 leaves a dimension open.
struct Dimensions {
  unsigned gangs = 0;
  unsigned workers = 0;
  unsigned lanes = 0;
};

/// libgomp's handle for a region is the address of one of these.
struct OutlinedRegion {
  OffloadDevice *target = nullptr;
  const LoadedImage *image = nullptr;
  Kernel kernel;
  std::uint32_t shared_bytes = 0;
  void *host_version = nullptr;
  /// What the code was compiled for.
  Dimensions fixed;
  /// On AMD GPUs: the kernel may use the C library's streams, locks or heap, and so runs apart from
  /// its image's others.
  bool uses_libc = false;
  /// On NVIDIA GPUs: set if the optimizer has given the kernel a fork and join of its own.
  std::optional<optimizer::LeanTraits> lean;
  /// On NVIDIA GPUs.
  Occupancy occupancy;
};

/// One of a program's images on one device, which owns it. Immutable once it is loaded.
struct LoadedImage : DeviceImage {
  struct Needs {
    bool reverse_offload = false;
    /// The host addresses of the `declare target indirect` functions, or null.
    const std::uint64_t *indirect_functions = nullptr;
  };

  unsigned version = 0;
  /// mkoffload's record of the image, as libgomp passed it.
  const void *descriptor = nullptr;
  Needs needs;
  /// For each region, the device address by which a kernel asks the host for it. Empty if none
  /// does.
  std::vector<std::uint64_t> callers;
  std::unique_ptr<Mailbox> mailbox;
  /// On NVIDIA GPUs: the image's regions may call `malloc`.
  bool uses_heap = false;
  /// If the optimizer has rewritten it: the region with the most registers.
  const OutlinedRegion *hungriest = nullptr;
  std::deque<OutlinedRegion> regions;
  std::vector<DeviceRange> variables;
  /// Where libgomp writes the device's number and control variables; may be empty.
  DeviceRange control_variables;
  /// False only if its code is known to leave them as they are.
  bool may_change_control_variables = true;
  /// The kernel that runs the static destructors. Null if there is none, or once it has run.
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
  Request with_defaults(const LoadedImage &image, const ControlVariables &initial) const;
  /// Each kernel stores its numbers of teams and threads in variables of its image, from which
  /// `distribute` and `parallel` then work. `blocks` and `warps` are what is launched.
  SharedState stored_in(const LoadedImage &image, std::uint32_t blocks, std::uint32_t warps) const;
};

/// One for each open device. Every failure has its verdict. What runs regions is thread-safe; the
/// other calls come under libgomp's lock for the device.
class KernelAbi {
public:
  virtual ~KernelAbi() = default;

  /// Fills in all but the image's version, descriptor and needs, and its regions' device and image.
  virtual Result<> load(LoadedImage &image, const ErrorContext &context) = 0;
  /// Runs constructors or destructors, on one thread.
  virtual Result<> run_alone(const LoadedImage &image, Kernel &kernel) = 0;
  virtual Result<> unload(LoadedImage &image) = 0;
  virtual Result<> run(OutlinedRegion &outlined, void *variables, Request request,
                       Region *region) = 0;
  /// For OpenACC: chooses the dimensions that are open, and then makes the launch for `start`.
  virtual Result<Dimensions> complete(const OutlinedRegion &outlined, Dimensions wanted) const = 0;
  using Start = std::function<Result<>(const Launch &)>;
  virtual Result<> run_gangs(OutlinedRegion &outlined, DevicePointer addresses,
                             Dimensions dimensions, const Start &start) = 0;
  /// Whether the device's memory can be written so. `from` is null unless the bytes are the host's.
  virtual Result<> check_write(DevicePointer /*to*/, const void * /*from*/) { return {}; }
};

/// `number` is the device's number in OpenMP.
std::unique_ptr<KernelAbi> make_nvptx_abi(Device &device, int number, const Process &process);
std::unique_ptr<KernelAbi> make_gcn_abi(Device &device, int number, const Process &process);

/// Runs the host versions of regions on the memory of a host device.
std::unique_ptr<KernelAbi> make_host_abi(const Process &process);
/// Why the host can't stand in for a device of this program; empty if it can.
std::string obstacle_to_host(const Process &process);

/// Refuses an image that needs what this Gangway or the device lacks.
Result<> check_features(const LoadedImage &image, bool knows_device_layout,
                        const DeviceInfo &device);

/// Fills them in, and hides them from libgomp, unless it can be trusted with them and has a reason
/// to read them back.
Result<> set_control_variables(Device &device, LoadedImage &image, const ControlVariables &initial);

} // namespace gangway::gcc
