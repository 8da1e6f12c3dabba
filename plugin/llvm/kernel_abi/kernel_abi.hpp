/// What depends on both Clang and the kind of device: how an image is set up, and how a region
/// starts.
#pragma once

#include "plugin/device/resource_pool.hpp"
#include "plugin/image/amd_metadata.hpp"
#include "plugin/llvm/kernel_abi/library.hpp"
#include "plugin/llvm/kernel_abi/printf_ring.hpp"
#include "plugin/runtime/device_image.hpp"
#include "plugin/runtime/occupancy.hpp"

#include <deque>

namespace gangway::llvm {

/// What a region asks of its launch.
struct LaunchRequest {
  const void *region_id = nullptr;
  /// The version field of the compiler's argument block.
  unsigned version = 3;
  /// -1 without a teams construct, and 0 where the region leaves the number open.
  std::int32_t teams = 0;
  std::int32_t threads = 0;
  std::uint64_t trip_count = 0;
  std::uint32_t shared_bytes = 0;
  /// The kernel's own parameters, without the launch environment that goes before them.
  std::span<const std::uint64_t> parameters;
  /// The second and third dimensions, which only an `ompx_bare` region has.
  std::array<std::uint32_t, 2> more_teams{1, 1};
  std::array<std::uint32_t, 2> more_threads{1, 1};
  bool is_nowait = false;

  bool is_flat() const { return more_teams == std::array{1U, 1U} && more_threads == more_teams; }
};

struct LoadedImage;

/// What the compiler records for a kernel. A bound of 0 or less is unknown.
struct KernelEnvironment {
  enum class Mode : std::uint8_t { bare, generic, spmd, generic_as_spmd, spmd_without_loop = 6 };

  std::uint8_t uses_state_machine = 0;
  std::uint8_t may_nest = 0;
  Mode mode = Mode::bare;
  std::int32_t min_threads = 0;
  std::int32_t max_threads = 0;
  std::int32_t min_teams = 0;
  std::int32_t max_teams = 0;
  std::int32_t reduction_bytes = 0;
  std::int32_t reduction_length = 0;
};

struct OutlinedRegion {
  const LoadedImage *image = nullptr;
  const Entry *entry = nullptr;
  Kernel kernel;
  KernelEnvironment environment;
  /// From Clang 18 on, a launch environment goes before the kernel's own parameters.
  bool is_from_18_or_later = false;
  std::uint32_t warp_size = 32;
  /// The least private memory for each thread, on AMD GPUs.
  std::uint32_t stack_bytes = 0;
  /// On AMD GPUs: the kernel's record in its image.
  const image::AmdKernel *metadata = nullptr;
  /// The kernel on the x86-64 device, where it is an ordinary function.
  void *function = nullptr;
  /// On NVIDIA GPUs.
  Occupancy occupancy;
};

struct Global {
  const Entry *entry;
  DevicePointer address;
};

/// One library's image on one device, which owns it. Running kernels share it.
struct LoadedImage : DeviceImage {
  std::shared_ptr<const Library> library;
  const image::LlvmImage *code = nullptr;

  std::deque<OutlinedRegion> regions;
  std::vector<Global> globals;

  /// Buffers for reductions across teams. A kernel leaves one as it found it.
  mutable ResourcePool<DevicePointer> launch_environments;
  std::size_t launch_environment_bytes = 0;
  std::map<std::string_view, image::AmdKernel> amd_kernels;
  /// Null unless the image prints, on an AMD GPU.
  std::unique_ptr<PrintfRing> printf_ring;
  /// No code of its library asks for a team's number or their count, so any count will do.
  bool hides_teams = false;
  /// The image's destructors have run.
  bool is_destroyed = false;
};

/// The variables that LLVM's runtime documents.
struct Tuning {
  LoadOptions load;
  std::uint32_t shared_bytes = 0;
  std::uint32_t debug_kind = 0;
  std::int64_t most_teams = INT32_MAX;
  std::int64_t most_threads = 1024;
  /// The fewest threads in a team, when a short loop is spread over more teams.
  std::int64_t short_loop_threads = 32;
  /// Whether a long loop gets only the default number of teams.
  bool reuses_teams = true;
  std::optional<std::int64_t> teams_per_compute_unit;

  static Result<Tuning> read();
};

/// Where a device stands among the others.
struct Place {
  int number = 0;
  int count = 0;
};

/// One for each open device. Every failure has its verdict. `launch` is thread-safe.
class KernelAbi {
public:
  virtual ~KernelAbi() = default;

  /// Fills in all but the image's library and code. No kernel runs.
  virtual Result<> load(LoadedImage &image, const ErrorContext &context) = 0;
  /// Run the static constructors and destructors that the image has, but its offload table does not
  /// list.
  virtual Result<> run_constructors(LoadedImage &image) = 0;
  virtual Result<> run_destructors(LoadedImage &image) = 0;
  virtual Result<> unload(LoadedImage &image) = 0;
  virtual Result<> launch(OutlinedRegion &outlined, const LaunchRequest &request,
                          Region *region) = 0;
};

std::unique_ptr<KernelAbi> make_nvptx_abi(Device &device, Place place, const Tuning &tuning);
std::unique_ptr<KernelAbi> make_amdgcn_abi(Device &device, Place place, const Tuning &tuning);
std::unique_ptr<KernelAbi> make_host_abi(const ErrorHandler &errors, Place place);

} // namespace gangway::llvm
