#include "plugin/llvm/kernel_abi/gpu.hpp"

#include "formats/bytes.hpp"
#include "plugin/image/loaded_objects.hpp"
#include "plugin/llvm/kernel_abi/messages.hpp"
#include "plugin/os/log.hpp"
#include "plugin/os/recycling.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace gangway::llvm {
namespace {

using Mode = KernelEnvironment::Mode;

struct DeviceEnvironment {
  std::uint32_t debug_kind;
  std::uint32_t device_count;
  std::uint32_t device_number;
  std::uint32_t shared_bytes; ///< Clang 16's ends here
  std::uint64_t clock_hertz;
  DevicePointer indirect_table;
  std::uint64_t indirect_count;
  std::uint64_t resident_warps;
};

struct LaunchEnvironment {
  std::uint32_t teams_done;
  std::uint32_t round;
  DevicePointer buffer;
};

constexpr std::size_t buffer_offset = 256;

Result<> clear_launch_environment(Device &device, DevicePointer memory) {
  const LaunchEnvironment environment{.buffer = memory + buffer_offset};
  return device.transfers.upload(memory, &environment, sizeof environment);
}

Result<DevicePointer> take_launch_environment(Device &device, const LoadedImage &image) {
  return image.launch_environments.take([&]() -> Result<DevicePointer> {
    const DevicePointer memory = GANGWAY_TRY(device.allocate_for_overlap(
        [&](Backend &backend) { return backend.allocate(image.launch_environment_bytes); }));
    if (memory != DevicePointer::null)
      GANGWAY_TRY(clear_launch_environment(device, memory));
    return memory;
  });
}

/// AMD's fork of LLVM has further modes, each with its own rules for teams and threads. It puts
/// them in a variable of their own, which overrides the kernel's environment.
Result<> check_mode(const OutlinedRegion &outlined) {
  const image::Symbol *variable = outlined.image->code->find(outlined.kernel.name + "_exec_mode");
  for (const Mode mode : {outlined.environment.mode,
                          formats::read<Mode>(variable != nullptr ? variable->contents : "", 0)})
    if (mode > Mode::generic_as_spmd && mode != Mode::spmd_without_loop)
      return std::unexpected(Failure::found(
          Cause::wrong_image,
          fmt::format("{} has the execution mode {}, which this Gangway does not know",
                      outlined.kernel.name, static_cast<int>(mode)),
          "rebuild it with upstream Clang, or use its compiler's own runtime"));
  return {};
}

bool has_reduction(const KernelEnvironment &kernel) {
  return kernel.reduction_bytes > 0 && kernel.reduction_length > 0;
}

std::int64_t divided_up(std::uint64_t count, std::int64_t each) {
  return static_cast<std::int64_t>(std::min<std::uint64_t>((count - 1) / each + 1, INT64_MAX / 2));
}

/// A program may size an array by one region's number of teams, and index it in another. Machine
/// code does not show who asks for that number, but the regions' host versions import the routines.
/// Those versions are there if the library starts teams on the host.
bool hides_teams(const Library &library) {
  const auto names = [&](std::string_view name) {
    return image::object_contains(library.descriptor, name);
  };
  constexpr std::string_view routines[] = {"omp_get_team_num", "omp_get_num_teams", "ompx_block_id",
                                           "ompx_grid_dim"};
  return names("__kmpc_fork_teams") && std::ranges::none_of(routines, names);
}

void announce(const OutlinedRegion &outlined, const LaunchShape &shape, int number) {
  if (logs(LogLevel::debug))
    log(LogLevel::debug, fmt::format("launch {} on device {}: {} blocks of {} threads",
                                     outlined.kernel.name, number, shape.blocks, shape.extent[0]));
  const Mode mode = outlined.environment.mode;
  trace_launch(number, outlined.kernel.name, shape,
               mode == Mode::generic           ? "Generic"
               : mode == Mode::generic_as_spmd ? "Generic-SPMD"
                                               : "SPMD");
}

} // namespace

Result<DeviceRange> GpuKernelAbi::find_variable(const LoadedImage &image, const std::string &name,
                                                const ImageLoader &loader) {
  DeviceRange range = GANGWAY_TRY(loader.find_variable(name));
  if (const image::Symbol *symbol = image.code->find(name); range.size == 0 && symbol != nullptr)
    range.size = symbol->size;
  return range;
}

Result<> GpuKernelAbi::load_region(OutlinedRegion &outlined, const ImageLoader &loader) {
  const LoadedImage &image = *outlined.image;
  const std::string &name = outlined.kernel.name;
  GANGWAY_TRY(loader.find_kernel(outlined.kernel, name));
  const auto read = [&](const std::string &variable, auto &value) -> Result<bool> {
    if (image.code->find(variable) == nullptr)
      return false;
    const DeviceRange range = GANGWAY_TRY(find_variable(image, variable, loader));
    GANGWAY_TRY(loader.download(&value, range.start, std::min(range.size, sizeof value)));
    return true;
  };
  outlined.is_from_18_or_later =
      GANGWAY_TRY(read(name + "_kernel_environment", outlined.environment));
  if (!outlined.is_from_18_or_later)
    GANGWAY_TRY(read(name + "_exec_mode", outlined.environment.mode));
  describe(outlined);
  return loader.check(check_mode(outlined));
}

Result<> GpuKernelAbi::load(LoadedImage &image, const ErrorContext &context) {
  // PTX must end in a zero, which Clang's lacks.
  const bool is_ptx = image.code->kind == image::LlvmImage::Kind::ptx;
  const std::string text(is_ptx ? image.code->bytes : "");
  const std::string_view code =
      is_ptx ? std::string_view(text.c_str(), text.size() + 1) : image.code->bytes;
  const ImageLoader loader(device_, image, context);
  GANGWAY_TRY(loader.load_module({&code, 1}, tuning_.load,
                                 rebuild_for(device_.info()) + "; or update the driver"));
  if (image.code->amd_target)
    image.amd_kernels = image::amd_kernels(image.code->bytes);
  image.hides_teams = hides_teams(*image.library);
  for (const Entry &entry : image.library->entries) {
    if (entry.size == 0) {
      OutlinedRegion &outlined = image.regions.emplace_back(&image, &entry);
      outlined.kernel.name = entry.name;
      GANGWAY_TRY(load_region(outlined, loader));
    } else if ((entry.flags & Entry::indirect_table) == 0) {
      const DeviceRange range = GANGWAY_TRY(find_variable(image, entry.name, loader));
      GANGWAY_TRY(loader.step([&](Backend &) -> Result<> {
        if (range.size == entry.size)
          return {};
        return std::unexpected(
            Failure::found(Cause::wrong_image,
                           fmt::format("{} has {} bytes on the host, and {} on the device",
                                       entry.name, entry.size, range.size),
                           "give it a type that has one size on both, unlike `long double`"));
      }));
      image.globals.push_back({&entry, range.start});
    }
  }
  GANGWAY_TRY(prepare(image, loader));
  GANGWAY_TRY(prepare_reductions(image, loader));
  return set_device_environment(image, loader);
}

Result<> GpuKernelAbi::prepare_reductions(LoadedImage &image, const ImageLoader &loader) {
  std::size_t bytes = 0;
  for (const OutlinedRegion &outlined : image.regions)
    if (has_reduction(outlined.environment))
      bytes = std::max(bytes, std::size_t(outlined.environment.reduction_bytes) *
                                  outlined.environment.reduction_length);
  if (bytes == 0)
    return {};
  image.launch_environment_bytes = buffer_offset + bytes;
  const DevicePointer memory = GANGWAY_TRY(loader.step(
      [&](Backend &backend) { return backend.allocate(image.launch_environment_bytes); }));
  image.launch_environments.add(memory);
  return clear_launch_environment(device_, memory);
}

Result<> GpuKernelAbi::set_device_environment(LoadedImage &image, const ImageLoader &loader) {
  constexpr const char *name = "__omp_rtl_device_environment";
  if (image.code->find(name) == nullptr)
    return {};
  // Each function that may be called through a host pointer has a global with its device address.
  std::vector<std::array<std::uint64_t, 2>> functions;
  for (const Entry &entry : image.library->entries) {
    if ((entry.flags & (Entry::indirect_function | Entry::indirect_table)) == 0)
      continue;
    std::uint64_t address = 0;
    const DeviceRange holder = GANGWAY_TRY(find_variable(image, entry.name, loader));
    GANGWAY_TRY(device_.transfers.download(&address, holder.start, sizeof address));
    const std::uint64_t extent = (entry.flags & Entry::indirect_table) != 0 ? entry.size : 8;
    for (std::uint64_t offset = 0; offset < extent; offset += 8)
      functions.push_back(
          {reinterpret_cast<std::uint64_t>(entry.address) + offset, address + offset});
  }
  std::ranges::sort(functions);
  DeviceEnvironment environment{.debug_kind = tuning_.debug_kind,
                                .device_count = static_cast<std::uint32_t>(place_.count),
                                .device_number = static_cast<std::uint32_t>(place_.number),
                                .shared_bytes = tuning_.shared_bytes,
                                .indirect_count = functions.size(),
                                .resident_warps = defaults().resident_warps};
  environment.clock_hertz =
      GANGWAY_TRY(loader.step([](Backend &backend) { return backend.clock_hertz(); }));
  if (const std::size_t bytes = std::span(functions).size_bytes(); bytes != 0) {
    environment.indirect_table = GANGWAY_TRY(loader.allocate(bytes));
    GANGWAY_TRY(device_.transfers.upload(environment.indirect_table, functions.data(), bytes));
  }
  const DeviceRange range = GANGWAY_TRY(find_variable(image, name, loader));
  return device_.transfers.upload(range.start, &environment,
                                  std::min(range.size, sizeof environment));
}

Result<> GpuKernelAbi::unload(LoadedImage &image) {
  std::ranges::copy(image.launch_environments.all(), std::back_inserter(image.memory));
  if (image.printf_ring)
    GANGWAY_TRY(device_.pinned.release(image.printf_ring->memory()));
  return image.unload(device_);
}

Result<std::int64_t> GpuKernelAbi::teams_for_long_loop(const OutlinedRegion &outlined,
                                                       const LaunchRequest &request,
                                                       std::int64_t threads) const {
  const KernelEnvironment &kernel = outlined.environment;
  LongLoop loop{.stock_teams = defaults().teams,
                .reduction_records = has_reduction(kernel) ? kernel.reduction_length : 0};
  // Before Clang 18, nothing says which kernels have a reduction.
  if (outlined.image->hides_teams && outlined.is_from_18_or_later &&
      request.shared_bytes <= tuning_.shared_bytes && tuning_.most_teams == Tuning{}.most_teams)
    GANGWAY_TRY(describe_loop(outlined, divided_up(threads, outlined.warp_size), loop));
  return teams_in_whole_waves(loop);
}

Result<LaunchShape> GpuKernelAbi::choose_shape(const OutlinedRegion &outlined,
                                               const LaunchRequest &request) const {
  const KernelEnvironment &kernel = outlined.environment;
  const Defaults usual = defaults();
  std::int64_t threads = std::max(request.threads, 1);
  std::int64_t teams = std::max(request.teams, 1);
  if (kernel.mode != Mode::bare) {
    // In generic mode the team's main thread has the last warp to itself.
    const std::int64_t extra = kernel.mode == Mode::generic ? outlined.warp_size : 0;
    threads = request.threads > 0 ? threads + extra
                                  : std::max<std::int64_t>(usual.threads, kernel.min_threads);
    const std::int64_t most_for_gpu = outlined.kernel.info.max_threads;
    const std::int64_t most_for_code = kernel.max_threads > 0 ? kernel.max_threads : most_for_gpu;
    threads = std::min({threads, tuning_.most_threads + extra, most_for_gpu, most_for_code});
  }
  if (kernel.mode != Mode::bare && request.teams == 0) {
    teams = usual.teams;
    const std::uint64_t trips = request.trip_count;
    if (trips != 0 && kernel.mode == Mode::spmd) {
      // A short loop is spread over more teams, each with fewer threads.
      const auto enough =
          static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(divided_up(trips, teams)));
      // LLVM 16's device runtime would use only one thread of a team that is smaller than a warp.
      const std::int64_t usable = outlined.is_from_18_or_later ? 1 : outlined.warp_size;
      if (request.threads <= 0)
        threads = std::min(threads, std::max({enough, usable, tuning_.short_loop_threads}));
      teams = divided_up(trips, threads);
    } else if (trips != 0) {
      teams = divided_up(trips, 1);
    }
    // No GPU's grid is too small for this many threads.
    std::int64_t most = tuning_.reuses_teams ? usual.teams : INT32_MAX / threads;
    if (tuning_.reuses_teams && teams > most && kernel.mode != Mode::spmd_without_loop)
      most = GANGWAY_TRY(teams_for_long_loop(outlined, request, threads));
    teams = std::min({teams, most, tuning_.most_teams});
  }
  // Such a kernel has a thread for each iteration, and no loop to make up for fewer.
  if (kernel.mode == Mode::spmd_without_loop && request.trip_count != 0)
    teams = divided_up(request.trip_count, threads);
  // For `map(p, p[0:n])` with a device variable `p`, Clang 19 passes an argument too many.
  return LaunchShape{
      static_cast<std::uint32_t>(std::min<std::int64_t>(teams, UINT32_MAX)),
      {static_cast<std::uint32_t>(threads), request.more_threads[0], request.more_threads[1]},
      std::max(request.shared_bytes, tuning_.shared_bytes),
      /*may_ignore_arguments=*/true,
      outlined.stack_bytes,
      request.more_teams[0],
      request.more_teams[1]};
}

Result<> GpuKernelAbi::run(OutlinedRegion &outlined, LaunchShape shape,
                           const LaunchRequest &request, bool takes_environment, Region *region) {
  constexpr std::size_t most_implicit = 32;
  recycling::Vector<std::uint64_t> words;
  words.reserve(1 + request.parameters.size() + most_implicit);
  const LoadedImage &image = *outlined.image;
  GANGWAY_TRY(check_launch(outlined, (takes_environment ? 1 : 0) + request.parameters.size()));
  const bool reduces = takes_environment && has_reduction(outlined.environment);
  const DevicePointer environment =
      reduces ? GANGWAY_TRY(take_launch_environment(device_, image)) : DevicePointer{UINT64_MAX};
  if (takes_environment)
    words.push_back(address_of(environment));
  // Before Clang 18, reductions across teams work in the image's variables, and nothing says which
  // kernels have one.
  const SharedState state{outlined.is_from_18_or_later ? nullptr : &image};
  words.insert(words.end(), request.parameters.begin(), request.parameters.end());
  // The hidden arguments go where the kernel reads them, which drops any surplus parameter. Those
  // of code before version 5 are all zero.
  const image::AmdKernel *const metadata = outlined.metadata;
  const bool has_implicit = metadata == nullptr || metadata->hidden_offset;
  if (metadata != nullptr)
    words.resize((metadata->hidden_offset.value_or(metadata->explicit_bytes) + 7) / 8);
  const std::size_t explicit_count = words.size();
  words.resize(explicit_count + most_implicit);

  const Mode mode = outlined.environment.mode;
  std::uint32_t &threads = shape.extent[0];
  const auto plan = [&](const Failure *last) -> Launch {
    if (last != nullptr)
      threads = threads / 2 / outlined.warp_size * outlined.warp_size;
    announce(outlined, shape, place_.number);
    if (traces_launches())
      trace_resources(outlined, shape, explicit_count, request.trip_count);
    const std::size_t count =
        explicit_count +
        (has_implicit ? add_implicit_arguments(std::span(words).subspan(explicit_count), shape)
                      : most_implicit);
    return {.shape = shape,
            .can_shrink = mode != Mode::bare && mode != Mode::spmd_without_loop &&
                          threads >= 4 * outlined.warp_size,
            .arguments = std::span(words).first(count),
            .shared_state = state,
            .in_background = request.is_nowait};
  };
  Result<> result = device_.launcher.run(outlined.kernel, std::cref(plan), region);
  // What a failed assertion has printed comes before the report.
  if (image.printf_ring)
    image.printf_ring->drain();
  if (reduces)
    image.launch_environments.give_back(environment);
  return result;
}

Result<> GpuKernelAbi::launch(OutlinedRegion &outlined, const LaunchRequest &request,
                              Region *region) {
  return run(outlined, GANGWAY_TRY(choose_shape(outlined, request)), request,
             request.version >= 3 || outlined.is_from_18_or_later, region);
}

Result<> GpuKernelAbi::run_alone(LoadedImage &image, const std::string &name) {
  // It stays, since the device keeps a pointer to the kernel that it runs.
  OutlinedRegion &outlined = image.regions.emplace_back(&image);
  outlined.kernel.name = name;
  GANGWAY_TRY(load_region(outlined, ImageLoader(device_, image)));
  return run(outlined, {.private_bytes = outlined.stack_bytes}, {}, false, nullptr);
}

} // namespace gangway::llvm
