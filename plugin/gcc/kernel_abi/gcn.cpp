// GCC's images and launches for AMD GPUs. An OpenMP thread is a wave, and a team is a work-group.
#include "plugin/device/resource_pool.hpp"
#include "plugin/gcc/kernel_abi/console.hpp"
#include "plugin/gcc/kernel_abi/function_tables.hpp"
#include "plugin/gcc/kernel_abi/newlib.hpp"
#include "plugin/gcc/kernel_abi/suitability.hpp"
#include "plugin/os/log.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace gangway::gcc {
namespace {

constexpr std::uint32_t wave_size = 64;
constexpr std::intptr_t most_threads = 16;
constexpr std::uint32_t most_group_bytes = 64 << 10;

/// What mkoffload writes.
struct Descriptor {
  struct File {
    std::size_t size;
    const char *bytes;
  };
  struct Function {
    const char *name;
    int dimensions[3];
    int scalar_registers;
    int vector_registers;
  };
  const File *file;
  unsigned function_count;
  const Function *functions;
  /// The variables; from layout 3 on, the indirect functions and then the variables.
  unsigned counts[2];
};

/// 2 for GCC 12, whose stacks are in the private segment and whose arenas have one size; then 3.
unsigned launch_version(const LoadedImage &image) { return image.version & 0xffff; }

std::uint64_t team_bytes(const LoadedImage &image, std::uint32_t threads) {
  return image.amd.sizes.arena_bytes + std::uint64_t{threads} * image.amd.sizes.stack_bytes;
}

class Gcn final : public KernelAbi {
public:
  Gcn(Device &device, int number, const Process &process)
      : device_(device), number_(number), errors_(process.errors), libgomp_(process.libgomp),
        initial_(ControlVariables::initial(number, process.libgomp.release)),
        teams_per_unit_(process.settings.optimize ? 0 : 1) {}

  Result<> load(LoadedImage &image, const ErrorContext &context) override {
    const ImageLoader loader(device_, image, context);
    const auto &descriptor = *static_cast<const Descriptor *>(image.descriptor);
    const image::AmdCodeObject code = GANGWAY_TRY(loader.check(check(image)));
    // Not before now: with -mstack-size, a constructor of the program's sets a variable.
    image.amd.sizes = GANGWAY_TRY(loader.check(GcnTuning::read()));
    image.amd.loops_over_teams = code.gcc_release() >= 15;
    if (launch_version(image) == 2)
      image.amd.sizes = {.heap_bytes = image.amd.sizes.heap_bytes, .stack_bytes = 0};

    const std::string_view file(descriptor.file->bytes, descriptor.file->size);
    GANGWAY_TRY(
        loader.load_module({&file, 1}, {}, rebuild_for(device_.info()) + "; or update ROCm"));

    // Code for a family gets the registers of the card that runs it.
    const auto gpu = image::AmdTarget::parse(device_.info().architecture);
    std::unique_ptr<Kernel> constructors;
    std::vector<int> resident_teams;
    for (const Descriptor::Function &function :
         std::span(descriptor.functions, descriptor.function_count)) {
      const std::string_view name = function.name;
      Kernel &kernel = name == "_init_array"   ? *(constructors = std::make_unique<Kernel>())
                       : name == "_fini_array" ? *(image.destructors = std::make_unique<Kernel>())
                                               : image.regions.emplace_back().kernel;
      kernel.name = name;
      if (!image.regions.empty() && &kernel == &image.regions.back().kernel) {
        const auto fixed = [&](int index) {
          return static_cast<unsigned>(std::max(function.dimensions[index], 0));
        };
        image.regions.back().fixed = {fixed(0), fixed(1), fixed(2)};
      }
      // A region that only the host runs has an entry, but no kernel.
      if (name.contains(".nohost") && !code.size_of(kernel.name + ".kd"))
        continue;
      GANGWAY_TRY(loader.find_kernel(kernel, function.name));
      kernel.info.max_threads = static_cast<int>(
          wave_size * std::clamp<std::intptr_t>(gpu.waves_in_work_group(function.vector_registers),
                                                1, most_threads));
      if (name.contains("._omp_fn."))
        resident_teams.push_back(resident_work_groups(
            gpu, {.waves = kernel.info.max_threads / static_cast<int>(wave_size),
                  .vector_registers = function.vector_registers,
                  .scalar_registers = function.scalar_registers,
                  .lds_bytes = std::max(kernel.info.shared_bytes,
                                        image.amd.sizes.low_latency_bytes.value_or(0))}));
    }
    settle_teams_per_unit(image, resident_teams);
    const std::set<std::string_view> others = functions_without_libc_state(file);
    for (OutlinedRegion &outlined : image.regions)
      outlined.uses_libc = !others.contains(outlined.kernel.name);

    image.variables.resize(descriptor.counts[image.layout() >= 3 ? 1 : 0]);
    if (!image.variables.empty()) {
      const DevicePointer table = GANGWAY_TRY(loader.find_variable(".offload_var_table")).start;
      static_assert(sizeof(DeviceRange) == 16, "the table holds addresses and sizes");
      GANGWAY_TRY(
          loader.download(image.variables.data(), table, std::span(image.variables).size_bytes()));
    }
    if (const auto size = code.size_of(image.control_variables_name()))
      image.control_variables = {
          GANGWAY_TRY(loader.find_variable(image.control_variables_name())).start, *size};

    if (idle_consoles_.all().empty())
      idle_consoles_.add(
          &consoles_.emplace_back(GANGWAY_TRY(loader.allocate_pinned(Console::bytes)), libgomp_));
    // Each image has its own C library, and so its own heap, which starts with its size.
    const std::uint64_t heap_bytes = image.amd.sizes.heap_bytes.value_or(
        std::min<std::uint64_t>(100 << 20, device_.info().memory_bytes / 8));
    image.amd.heap = GANGWAY_TRY(loader.step([&](Backend &backend) {
      Result<DevicePointer> heap = backend.allocate(heap_bytes);
      if (!heap)
        heap.error().detail =
            fmt::format("that was for the device code's heap of {} (GCN_HEAP_SIZE)",
                        formats::format_size(heap_bytes));
      return heap;
    }));
    image.memory.push_back(image.amd.heap);
    GANGWAY_TRY(connect_functions(image, code));
    GANGWAY_TRY(device_.transfers.upload(image.amd.heap, &heap_bytes, sizeof heap_bytes));
    GANGWAY_TRY(set_control_variables(device_, image, initial_));
    return constructors != nullptr ? run_alone(image, *constructors) : Result<>{};
  }

  Result<> run_alone(const LoadedImage &image, Kernel &kernel) override {
    return with_console([&](Console &console) {
      Arguments words;
      return device_.launcher.run(kernel, for_teams(image, kernel, nullptr, 1, 1, console, words,
                                                    {.shared_state = {&image}}));
    });
  }

  Result<> unload(LoadedImage &image) override { return image.unload(device_); }

  Result<> run(OutlinedRegion &outlined, void *variables, Request request,
               Region *region) override {
    const LoadedImage &image = *outlined.image;
    request = request.with_defaults(image, initial_);
    const std::intptr_t most = outlined.kernel.info.max_threads / wave_size;
    auto threads =
        static_cast<std::uint32_t>(request.threads > 0 ? std::min(request.threads, most) : most);
    if (request.threads > most && most < most_threads)
      return refuse_thread_limit(request.threads, most);
    std::uint32_t teams = choose_teams(image, request.teams, threads);
    // With a thread limit, the device code starts that many threads, up to 16, whether or not they
    // have waves. And a number of teams may be relied on.
    const bool keeps_threads = request.threads != 0;
    const bool keeps_teams = request.teams > 0 && !image.amd.loops_over_teams;
    const auto can_shrink = [&] {
      return (teams > 1 && !keeps_teams) || (threads > 1 && !keeps_threads);
    };
    const auto shrink = [&] { (teams > 1 && !keeps_teams ? teams : threads) /= 2; };
    // The runtime's answer to a block larger than the device allows no second try.
    while (can_shrink() && teams * team_bytes(image, threads) > device_.info().memory_bytes)
      shrink();

    GANGWAY_TRY(with_console([&](Console &console) {
      Arguments words;
      const auto plan = [&](const Failure *last) {
        if (last != nullptr)
          shrink();
        if (logs(LogLevel::debug))
          log(LogLevel::debug, fmt::format("launch {} on device {}: {} work-groups of {} waves",
                                           outlined.kernel.name, number_, teams, threads));
        return for_teams(image, outlined.kernel, variables, teams, threads, console, words,
                         {.can_shrink = can_shrink(),
                          .shared_state = outlined.uses_libc
                                              ? SharedState{&image}
                                              : request.stored_in(image, teams, threads),
                          .in_background = request.in_background,
                          .needs_copies = !image.callers.empty()});
      };
      return device_.launcher.run(outlined.kernel, std::cref(plan), region);
    }));
    if (teams < request.teams && !image.amd.loops_over_teams)
      warn_of_fewer_teams(outlined, request.teams, teams);
    return {};
  }

  Result<Dimensions> complete(const OutlinedRegion &outlined, Dimensions wanted) const override {
    constexpr unsigned waves_per_unit = 32;
    const unsigned waves = waves_per_unit * std::max(device_.info().multiprocessors, 1);
    const unsigned most = outlined.kernel.info.max_threads / wave_size;
    if (outlined.fixed.workers > most)
      return errors_.refuse(
          Failure::found(Cause::launch_too_large,
                         fmt::format("it has {} workers, and the GPU has registers for {}",
                                     outlined.fixed.workers, most),
                         "lower num_workers"),
          {.step = Step::launch});
    const unsigned usual = wanted.gangs != 0 ? waves / wanted.gangs : 8;
    const unsigned workers = std::clamp(wanted.workers != 0 ? wanted.workers : usual, 1U, most);
    return Dimensions{wanted.gangs != 0 ? wanted.gangs : waves / workers, workers, wave_size};
  }

  /// Gangs have no arenas, and no low-latency memory.
  Result<> run_gangs(OutlinedRegion &outlined, DevicePointer addresses, Dimensions dimensions,
                     const Start &start) override {
    return with_console([&](Console &console) {
      Arguments words;
      return start(with_memory(*outlined.image, address_of(addresses), 0, console, words,
                               {.shape = {dimensions.gangs, {1, wave_size, dimensions.workers}},
                                .shared_state = {outlined.uses_libc ? outlined.image : nullptr}}));
    });
  }

private:
  using Arguments = std::array<std::uint64_t, 7>;

  /// A library that is opened after the count has not been matched with the device yet.
  Result<image::AmdCodeObject> check(const LoadedImage &image) const {
    const auto &descriptor = *static_cast<const Descriptor *>(image.descriptor);
    GANGWAY_TRY(check_features(image, launch_version(image) == 2 || launch_version(image) == 3,
                               device_.info()));
    const auto code = image::AmdCodeObject::at({descriptor.file->bytes, descriptor.file->size});
    if (!code)
      return std::unexpected(Failure::found(Cause::wrong_image, "the image is no AMD code object",
                                            "copy or build the program again"));
    GANGWAY_TRY(check_images(device_.info(), "the image", {.amd_target = code->target()}));
    return *code;
  }

  Result<> connect_functions(LoadedImage &image, const image::AmdCodeObject &code) {
    const FindVariable find = [&](const char *name) -> Result<DevicePointer> {
      return code.size_of(name) ? GANGWAY_TRY(ImageLoader(device_, image).find_variable(name)).start
                                : DevicePointer::null;
    };
    if (image.layout() >= 3)
      GANGWAY_TRY(map_indirect_functions(
          device_, image, static_cast<const Descriptor *>(image.descriptor)->counts[0],
          ".offload_ind_func_table", find));
    return image.needs.reverse_offload ? read_callers(device_, image, ".offload_func_table", find)
                                       : Result<>{};
  }

  /// A program may size an array by one region's number of teams and index it in another, so the
  /// device's first image settles that number for all. It is 2 where most of its kernels fit twice;
  /// the others then take two whole waves.
  void settle_teams_per_unit(const LoadedImage &image, std::span<const int> resident_teams) {
    if (teams_per_unit_ != 0 || resident_teams.empty())
      return;
    const DeviceInfo &device = device_.info();
    const bool most_fit =
        2 * std::ranges::count_if(resident_teams, [](int teams) { return teams > 1; }) >
        std::ssize(resident_teams);
    const bool has_memory =
        2 * team_bytes(image, most_threads) * device.multiprocessors <= device.memory_bytes / 16;
    teams_per_unit_ = most_fit && has_memory ? 2 : 1;
  }

  /// Before GCC 15 there are only as many teams as work-groups, and each costs an arena and stacks.
  std::uint32_t choose_teams(const LoadedImage &image, std::intptr_t asked,
                             std::uint32_t threads) const {
    const DeviceInfo &device = device_.info();
    std::uint64_t most = 2 * std::uint64_t(std::max(device.multiprocessors, 1));
    if (asked <= 0)
      return teams_per_unit_ == 2 ? most : most / 2;
    if (!image.amd.loops_over_teams)
      most = std::max(most, device.memory_bytes / 16 / team_bytes(image, threads));
    return std::min<std::uint64_t>(asked, most);
  }

  Result<> refuse_thread_limit(std::intptr_t asked, std::intptr_t most) const {
    return errors_.refuse(
        Failure::found(
            Cause::launch_too_large,
            fmt::format("its thread limit is {}, and the GPU has registers for {} of its threads",
                        asked, most),
            fmt::format("give it thread_limit({}), or no limit", most)),
        {.step = Step::launch});
  }

  void warn_of_fewer_teams(const OutlinedRegion &outlined, std::intptr_t asked,
                           std::uint32_t teams) {
    if (!has_warned_.exchange(true))
      log(LogLevel::warn,
          explain(
              fmt::format("{} asks for {} teams, and gets {}", outlined.kernel.name, asked, teams),
              Failure::found(Cause::too_large,
                             "code from before GCC 15 needs memory for all its teams at once",
                             "if the program relies on that number, lower thread_limit or "
                             "GCN_STACK_SIZE, or build it with GCC 15")));
  }

  /// What libgomp does not need of a team's LDS is its low-latency memory.
  std::uint32_t extra_group_bytes(const LoadedImage &image, const Kernel &kernel,
                                  std::uint32_t teams) const {
    if (image.layout() < 3)
      return 0;
    const std::uint32_t sharing = std::max(teams / std::max(device_.info().multiprocessors, 1), 1U);
    const std::uint32_t wanted =
        image.amd.sizes.low_latency_bytes.value_or(most_group_bytes / std::min(sharing, 2U));
    return wanted - std::min(wanted, kernel.info.shared_bytes);
  }

  Result<Console *> make_console() {
    std::byte *const memory = GANGWAY_TRY(device_.allocate_for_overlap([](Backend &backend) {
      return backend.allocate_host(Console::bytes, HostMemory::pinned);
    }));
    return memory != nullptr ? &consoles_.emplace_back(memory, libgomp_) : nullptr;
  }

  /// Lends `run` a console, of which each running kernel needs its own.
  template <class Run>
  Result<> with_console(const Run &run) {
    Console *const console = GANGWAY_TRY(idle_consoles_.take([&] { return make_console(); }));
    Result<> result = run(*console);
    idle_consoles_.give_back(console);
    return result;
  }

  /// Completes an OpenMP kernel's launch with its shape and its memory.
  Launch for_teams(const LoadedImage &image, const Kernel &kernel, void *variables,
                   std::uint32_t teams, std::uint32_t threads, Console &console, Arguments &words,
                   Launch launch) const {
    launch.shape = {teams, {1, wave_size, threads}, extra_group_bytes(image, kernel, teams)};
    return with_memory(image, reinterpret_cast<std::uint64_t>(variables),
                       image.amd.sizes.arena_bytes, console, words, launch);
  }

  /// Adds the console, arenas and stacks to a launch, and writes its arguments to `words`.
  Launch with_memory(const LoadedImage &image, std::uint64_t variables, std::uint32_t arena_bytes,
                     Console &console, Arguments &words, Launch launch) const {
    // For the check, each stack has a guard of its own size above it. Above that is the end of the
    // stack as newlib sees it, where it keeps the thread's state.
    constexpr std::uint64_t library_bytes = 1024;
    const std::uint64_t usable = image.amd.sizes.stack_bytes;
    const std::uint64_t stack_bytes = device_.is_checked() ? 2 * usable + library_bytes : usable;
    const std::uint64_t teams = launch.shape.blocks;
    const std::uint64_t arenas = teams * arena_bytes;
    words = {variables,
             0,
             console.address(),
             address_of(image.amd.heap),
             0,
             arenas,
             arena_bytes | stack_bytes << 32};
    launch.arguments = words;
    launch.scratch_bytes = arenas + teams * launch.shape.extent[2] * stack_bytes;
    launch.scratch_arguments = (arenas != 0 ? 1 << 4 : 0) | 1 << 5;
    launch.host_rpc = &console;
    if (device_.is_checked())
      launch.stacks = {arenas, teams * launch.shape.extent[2], stack_bytes, usable, usable};
    return launch;
  }

  Device &device_;
  const int number_;
  const ErrorHandler &errors_;
  const Libgomp &libgomp_;
  const ControlVariables initial_;
  /// For regions that leave their teams open; 0 until it is settled. Without `--optimize` it is 1,
  /// as in GCC's plugin: short loops and reductions pay for more teams, and can't be told here.
  std::atomic<int> teams_per_unit_;
  std::deque<Console> consoles_;
  ResourcePool<Console *> idle_consoles_;
  std::atomic<bool> has_warned_{false};
};

} // namespace

std::unique_ptr<KernelAbi> make_gcn_abi(Device &device, int number, const Process &process) {
  return std::make_unique<Gcn>(device, number, process);
}

} // namespace gangway::gcc
