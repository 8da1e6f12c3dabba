// GCC's images and launches for NVIDIA GPUs. An OpenMP thread is a warp, and a team is a block.
#include "plugin/core/report.hpp"
#include "plugin/gcc/control_variables.hpp"
#include "plugin/gcc/convention.hpp"
#include "plugin/gcc/suitability.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace gangway::gcc {
namespace {

constexpr std::uint32_t warp_size = 32;
/// The device code neither knows nor checks this size; programs have come to rely on it.
constexpr std::size_t stack_bytes = 128 << 10;
constexpr std::uint32_t default_threads = 8;
/// The device code keeps each warp's stack pointer in an array of this length.
constexpr std::uint32_t most_threads = 32;

/// What mkoffload writes.
struct Descriptor {
  struct Text {
    const char *code;
    std::size_t size;
  };
  struct Function {
    const char *name;
    unsigned short dimensions[3];
  };
  const Text *texts;
  unsigned text_count;
  const char *const *variable_names;
  unsigned variable_count;
  const Function *functions;
  unsigned function_count;
  unsigned indirect_function_count; ///< only from layout 3 on
};

/// 1 for GCC 12, 2 for GCC 13, and 3 for GCC 14 to 16.
unsigned layout_of(const LoadedImage &image) { return image.version >> 16; }

/// What the user's variables say that GCC's own plugin documents.
struct Tuning {
  LoadOptions load;
  std::uint32_t low_latency_bytes = 8 << 10;
};

Result<Tuning> read_tuning() {
  Tuning tuning;
  const auto read = [](const char *name, auto &field, auto parse) -> Result<> {
    const char *value = std::getenv(name);
    if (value == nullptr || text::trim(value).empty())
      return {};
    const auto parsed = parse(value);
    if (!parsed)
      return std::unexpected(
          Failure::found(Cause::defect, fmt::format("{} is '{}': {}", name, value, parsed.error()),
                         "correct the variable, or unset it"));
    field = *parsed;
    return {};
  };
  GANGWAY_TRY(read("GOMP_NVPTX_JIT", tuning.load.optimisation_level, [](const char *value) {
    constexpr std::string_view levels[] = {"-o0", "-o1", "-o2", "-o3", "-o4"};
    const auto level = text::parse_choice(value, levels);
    return level ? level : std::unexpected("expected -O0 to -O4");
  }));
  GANGWAY_TRY(read("GOMP_NVPTX_NATIVE_GPU_THREAD_STACK_SIZE", tuning.load.thread_stack_bytes,
                   text::parse_size));
  GANGWAY_TRY(read("GOMP_NVPTX_LOWLAT_POOL", tuning.low_latency_bytes, [](const char *value) {
    const auto size = text::parse_size(value);
    return size.value_or(0) <= 48 << 10 ? size : std::unexpected("expected at most 48 KiB");
  }));
  return tuning;
}

/// The teams and the thread limit that a region asks for: 0 or less where it leaves them open.
struct Request {
  std::intptr_t teams = 0;
  std::intptr_t threads = 0;
};

Request read_request(void *const *words) {
  constexpr std::intptr_t device_type_mask = 0x7f;
  constexpr std::intptr_t value_follows = 0x80;
  Request request;
  while (words != nullptr && *words != nullptr) {
    const auto word = reinterpret_cast<std::intptr_t>(*words++);
    const std::intptr_t value =
        (word & value_follows) != 0 ? reinterpret_cast<std::intptr_t>(*words++) : word >> 16;
    const std::intptr_t name = word >> 8 & 0xff;
    if ((word & device_type_mask) == 0 && (name == 1 || name == 2))
      (name == 1 ? request.teams : request.threads) = value;
  }
  return request;
}

class Nvptx final : public Convention {
public:
  Nvptx(Device &device, int number, const Process &process)
      : device_(device), number_(number),
        initial_(process.libgomp.release >= 13 ? ControlVariables::initial(number)
                                               : ControlVariables{number}) {}

  Result<> load(LoadedImage &image, bool host_can_take_over) override {
    const auto step = [&](auto operation) {
      return device_.load_step(host_can_take_over, operation);
    };
    const auto &descriptor = *static_cast<const Descriptor *>(image.descriptor);
    GANGWAY_TRY(step([&](Backend &) { return check_features(image); }));
    const Tuning tuning = GANGWAY_TRY(step([](Backend &) { return read_tuning(); }));

    std::vector<std::string_view> texts;
    for (const Descriptor::Text &text : std::span(descriptor.texts, descriptor.text_count))
      texts.emplace_back(text.code, text.size);
    image.module = GANGWAY_TRY(step([&](Backend &backend) {
      Result<ModuleHandle> module = backend.load(texts, tuning.load);
      if (!module && module.error().cause == Cause::wrong_image)
        module.error().cure = rebuild_for(device_.facts()) + "; or update the driver";
      return module;
    }));

    const auto find_kernel = [&](Kernel &kernel, const char *name) -> Result<> {
      kernel.name = name;
      kernel.facts = GANGWAY_TRY(
          step([&](Backend &backend) { return backend.find_kernel(image.module, name); }));
      return {};
    };
    const auto find_variable = [&](const char *name) {
      return step([&](Backend &backend) { return backend.find_variable(image.module, name); });
    };
    // Asking the driver for a name that may be absent would show as an error in its tools.
    const auto defines = [&](std::string_view name) {
      const std::string marker = fmt::format(" DEF: {}\n", name);
      return std::ranges::any_of(texts, [&](std::string_view text) {
        return memmem(text.data(), text.size(), marker.data(), marker.size()) != nullptr;
      });
    };

    // The driver compiles a kernel when it is looked up, and a failure is still harmless here.
    for (const Descriptor::Function &function :
         std::span(descriptor.functions, descriptor.function_count)) {
      Region &region = image.regions.emplace_back();
      region.shared_bytes = layout_of(image) >= 3 ? tuning.low_latency_bytes : 0;
      GANGWAY_TRY(find_kernel(region.kernel, function.name));
    }
    for (const char *name : std::span(descriptor.variable_names, descriptor.variable_count))
      image.variables.push_back(GANGWAY_TRY(find_variable(name)));

    const char *control = layout_of(image) >= 2 ? "__gomp_additional_icvs" : "__gomp_device_num";
    if (defines(control))
      image.control_variables = GANGWAY_TRY(find_variable(control));
    DeviceRange clock_tick;
    if (defines("__nvptx_clocktick"))
      clock_tick = GANGWAY_TRY(find_variable("__nvptx_clocktick"));
    std::unique_ptr<Kernel> constructors;
    for (auto [kernel, stem] : {std::pair(&constructors, "__do_global_ctors__entry"),
                                std::pair(&image.destructors, "__do_global_dtors__entry")})
      for (const std::string &name : {std::string(stem), std::string(stem) + "__mgomp"})
        if (*kernel == nullptr && defines(name)) {
          *kernel = std::make_unique<Kernel>();
          GANGWAY_TRY(find_kernel(**kernel, name.c_str()));
        }
    return initialise(image, clock_tick, constructors.get());
  }

  Result<> run_destructors(LoadedImage &image) override {
    if (image.destructors == nullptr)
      return {};
    GANGWAY_TRY(run_alone(*image.destructors));
    image.destructors.reset();
    return {};
  }

  Result<> unload(LoadedImage &image) override { return device_.unload(image.module); }

  Result<> run(Region &region, void *variables, void **arguments) override {
    LaunchShape shape = choose_shape(region, read_request(arguments));
    for (;;) {
      if (logs(LogLevel::debug)) [[unlikely]]
        log(LogLevel::debug, fmt::format("launch {} on device {}: {} blocks of {} warps",
                                         region.kernel.name, number_, shape.blocks, shape.rows));
      Result<> result = device_.run(
          region.kernel, {.shape = shape,
                          .can_shrink = shape.blocks > 1 || shape.rows > 1,
                          .arguments = {reinterpret_cast<std::uint64_t>(variables), 0, stack_bytes},
                          .argument_count = 3,
                          .scratch_bytes = std::size_t{shape.blocks} * shape.rows * stack_bytes,
                          .scratch_argument = 1});
      if (result || result.error().verdict != Verdict::retry) [[likely]]
        return result;
      // Fewer blocks loop over the same teams, and a thread limit is only a limit. Blocks are what
      // costs stack memory, and threads are what costs a block's registers.
      log(LogLevel::info, "trying a smaller launch: " + cause_of(result.error()));
      const bool fewer_blocks =
          shape.rows == 1 || (shape.blocks > 1 && result.error().cause == Cause::out_of_memory);
      (fewer_blocks ? shape.blocks : shape.rows) /= 2;
    }
  }

  Result<> check_write(DevicePointer, const void *) override { return {}; }

private:
  Result<> check_features(const LoadedImage &image) const {
    const auto refuse = [](std::string what) {
      return std::unexpected(Failure::found(Cause::wrong_image, std::move(what),
                                            "use GCC's own plugin: `gangway run --stock`"));
    };
    if ((image.version & 0xffff) != 1 || layout_of(image) > 3)
      return refuse(fmt::format("the image has version {:#x}, which this Gangway does not know",
                                image.version));
    if (layout_of(image) >= 3 &&
        static_cast<const Descriptor *>(image.descriptor)->indirect_function_count != 0)
      return refuse("the image has `declare target indirect` functions, which this Gangway lacks");
    // The count was told of no requirement if the image came later, or if OMP_DISPLAY_ENV is set.
    if (layout_of(image) >= 2)
      return check_requirements(device_.facts(),
                                static_cast<const std::uintptr_t *>(image.descriptor)[-1]);
    return {};
  }

  Result<> initialise(LoadedImage &image, DeviceRange clock_tick, Kernel *constructors) {
    if (clock_tick.size != 0) {
      const double seconds = 1e-3 / device_.facts().clock_kilohertz;
      GANGWAY_TRY(device_.upload(clock_tick.start, &seconds, sizeof seconds));
    }
    // GCC 12's variable is only the device's number. A later libgomp would write more than it
    // holds, and libgomp 12 hangs if its write fails during a dlopen.
    const bool is_left_to_libgomp = layout_of(image) >= 2 && is_in_executable(image.descriptor);
    if (!is_left_to_libgomp) {
      const DeviceRange variables = std::exchange(image.control_variables, {});
      GANGWAY_TRY(
          device_.upload(variables.start, &initial_, std::min(variables.size, sizeof initial_)));
    }
    return constructors != nullptr ? run_alone(*constructors) : Result<>{};
  }

  /// One thread. The variant for OpenMP takes the top of a stack.
  Result<> run_alone(Kernel &kernel) {
    Device::end_region();
    if (!kernel.name.ends_with("__mgomp"))
      return device_.run(kernel, {});
    return device_.run(
        kernel, {.arguments = {stack_bytes}, .argument_count = 1, .scratch_bytes = stack_bytes});
  }

  /// No more blocks than the device holds at once: each needs stacks, and they loop over the teams.
  LaunchShape choose_shape(const Region &region, Request request) const {
    // libgomp applies these only once an image has reported its control variables.
    if (request.threads == 0 && request.teams != 1)
      request.threads = initial_.teams_thread_limit;
    if (request.teams == 0)
      request.teams = initial_.teams;
    const KernelFacts &kernel = region.kernel.facts;
    const DeviceFacts &device = device_.facts();
    const std::intptr_t most =
        std::clamp<std::intptr_t>(kernel.max_threads / warp_size, 1, most_threads);
    const std::intptr_t threads =
        std::min<std::intptr_t>(request.threads > 0 ? request.threads : default_threads, most);
    const std::intptr_t block_registers = threads * warp_size * std::max(kernel.registers, 1);
    const std::intptr_t resident = std::max<std::intptr_t>(
        device.registers_per_multiprocessor / block_registers * device.multiprocessors, 1);
    const std::intptr_t blocks = request.teams > 0 ? std::min(request.teams, resident) : resident;
    return {static_cast<std::uint32_t>(blocks), warp_size, static_cast<std::uint32_t>(threads),
            region.shared_bytes};
  }

  Device &device_;
  const int number_;
  const ControlVariables initial_;
};

} // namespace

Result<LoadOptions> nvptx_load_options() { return GANGWAY_TRY(read_tuning()).load; }

std::unique_ptr<Convention> nvptx_convention(Device &device, int number, const Process &process) {
  return std::make_unique<Nvptx>(device, number, process);
}

} // namespace gangway::gcc
