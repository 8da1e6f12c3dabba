// GCC's images and launches for NVIDIA GPUs. An OpenMP thread is a warp, and a team is a block.
#include "formats/ptx/scan.hpp"
#include "plugin/gcc/kernel_abi/function_tables.hpp"
#include "plugin/gcc/kernel_abi/heap_use.hpp"
#include "plugin/gcc/kernel_abi/optimization.hpp"
#include "plugin/gcc/kernel_abi/suitability.hpp"
#include "plugin/os/log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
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
/// The kernel's own shared variables count towards it.
constexpr std::uint32_t block_shared_bytes = 48 << 10;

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

using formats::ptx::gcc_defines;

/// libgomp's wait for `ordered depend(sink)` is a loop that only loads, and counts on `.cg` to keep
/// it. NVIDIA's compiler drops that loop, so that nothing waits. Empty if the text has no such
/// loop.
std::string with_doacross_mended(std::string_view text) {
  constexpr std::string_view weak = "ld.cg.s32";
  if (!gcc_defines(text, "GOMP_doacross_wait") && !gcc_defines(text, "GOMP_doacross_ull_wait"))
    return {};
  std::string mended(text);
  for (std::size_t at = 0; (at = mended.find(weak, at)) != std::string::npos;)
    mended.replace(at, weak.size(), "ld.volatile.s32");
  return mended;
}

/// Every variable that `load` may ask the driver for.
std::vector<std::string> variables_to_find(const LoadedImage &image) {
  const auto &descriptor = *static_cast<const Descriptor *>(image.descriptor);
  std::vector<std::string> names{image.control_variables_name(), "__nvptx_clocktick",
                                 "__gomp_rev_offload_var",       "$offload_func_table",
                                 "$offload_ind_func_table",      "__gomp_indirect_addr_map",
                                 "__gomp_indirect_addr_hmap"};
  names.insert(names.end(), descriptor.variable_names,
               descriptor.variable_names + descriptor.variable_count);
  return names;
}

/// The warps of a team, for a thread limit that is 0 or less if there is none.
std::intptr_t warps_for(const OutlinedRegion &outlined, std::intptr_t limit) {
  if (limit <= 0)
    return default_threads;
  const bool may_shrink =
      outlined.lean && outlined.lean->threads_are_lanes && outlined.lean->hides_teams;
  return may_shrink ? (limit - 1) / warp_size + 1 : limit;
}

/// A lean kernel has none of libgomp's state but the lock, if that.
SharedState state_of(const OutlinedRegion &outlined, const SharedState &libgomps) {
  if (!outlined.lean || outlined.lean->takes_lock)
    return libgomps;
  return outlined.lean->skips_lock ? SharedState{outlined.image, UINT64_MAX} : SharedState{};
}

class Nvptx final : public KernelAbi {
public:
  Nvptx(Device &device, int number, const Process &process)
      : device_(device), number_(number), process_(process),
        initial_(ControlVariables::initial(number, process.libgomp.release)) {}

  Result<> load(LoadedImage &image, const ErrorContext &context) override {
    const ImageLoader loader(device_, image, context);
    const auto &descriptor = *static_cast<const Descriptor *>(image.descriptor);
    GANGWAY_TRY(loader.check(check_features(image, (image.version & 0xffff) == 1, device_.info())));
    const NvptxTuning tuning = GANGWAY_TRY(loader.check(NvptxTuning::read()));

    std::vector<std::string_view> texts;
    for (const Descriptor::Text &text : std::span(descriptor.texts, descriptor.text_count))
      texts.emplace_back(text.code, text.size);
    std::deque<std::string> mended_texts;
    for (std::string_view &text : texts)
      if (std::string mended = with_doacross_mended(text); !mended.empty())
        text = mended_texts.emplace_back(std::move(mended));
    std::optional<optimizer::LeanKernels> lean;
    if (process_.settings.optimize)
      lean = GANGWAY_TRY(load_rewritten(device_, image, loader, texts, variables_to_find(image),
                                        tuning.load, process_.settings));
    if (!lean)
      GANGWAY_TRY(loader.load_module(texts, tuning.load,
                                     rebuild_for(device_.info()) + "; or update the driver"));
    // The heap is the context's. GCC's plugin runs one kernel at a time, so each has all of it.
    image.uses_heap = may_use_heap(texts);

    // Asking the driver for a name that may be absent would show as an error in its tools.
    const auto has = [&](std::string_view name) {
      return std::ranges::any_of(texts,
                                 [&](std::string_view text) { return gcc_defines(text, name); });
    };

    // The driver compiles a kernel when it is looked up, and a failure is still harmless here.
    for (const Descriptor::Function &function :
         std::span(descriptor.functions, descriptor.function_count)) {
      OutlinedRegion &outlined = image.regions.emplace_back();
      outlined.fixed = {function.dimensions[0], function.dimensions[1], function.dimensions[2]};
      GANGWAY_TRY(loader.find_kernel(outlined.kernel, function.name));
      if (lean && (image.hungriest == nullptr ||
                   outlined.kernel.info.registers > image.hungriest->kernel.info.registers))
        image.hungriest = &outlined;
      if (lean && lean->contains(function.name))
        outlined.lean = lean->at(function.name);
      else if (image.layout() >= 3)
        outlined.shared_bytes = std::min(tuning.low_latency_bytes,
                                         block_shared_bytes - outlined.kernel.info.shared_bytes);
    }
    for (const char *name : std::span(descriptor.variable_names, descriptor.variable_count))
      image.variables.push_back(GANGWAY_TRY(loader.find_variable(name)));

    const char *control = image.control_variables_name();
    if (has(control))
      image.control_variables = GANGWAY_TRY(loader.find_variable(control));
    image.may_change_control_variables = std::ranges::any_of(texts, may_change_control_variables);
    DeviceRange clock_tick;
    if (has("__nvptx_clocktick"))
      clock_tick = GANGWAY_TRY(loader.find_variable("__nvptx_clocktick"));
    std::unique_ptr<Kernel> constructors;
    for (auto [kernel, stem] : {std::pair(&constructors, "__do_global_ctors__entry"),
                                std::pair(&image.destructors, "__do_global_dtors__entry")})
      for (const std::string &name : {std::string(stem), std::string(stem) + "__mgomp"})
        if (*kernel == nullptr && has(name)) {
          *kernel = std::make_unique<Kernel>();
          GANGWAY_TRY(loader.find_kernel(**kernel, name));
        }
    const FindVariable find_if_there = [&](const char *name) -> Result<DevicePointer> {
      // mkoffload's own tables have no such marker.
      const bool exists =
          *name == '$' ? std::ranges::any_of(
                             texts, [&](std::string_view text) { return text.contains(name); })
                       : has(name);
      return exists ? GANGWAY_TRY(ImageLoader(device_, image).find_variable(name)).start
                    : DevicePointer::null;
    };
    GANGWAY_TRY(connect_functions(image, find_if_there));
    if (clock_tick.size != 0) {
      const double seconds = 1e-3 / device_.info().clock_kilohertz;
      GANGWAY_TRY(device_.transfers.upload(clock_tick.start, &seconds, sizeof seconds));
    }
    GANGWAY_TRY(set_control_variables(device_, image, initial_));
    return constructors != nullptr ? run_alone(image, *constructors) : Result<>{};
  }

  /// The variant for OpenMP takes the top of a stack.
  Result<> run_alone(const LoadedImage &image, Kernel &kernel) override {
    if (!kernel.name.ends_with("__mgomp"))
      return device_.launcher.run(kernel, {.shared_state = {&image}});
    std::uint64_t words[] = {stack_bytes};
    return device_.launcher.run(kernel, {.arguments = words,
                                         .scratch_bytes = stack_bytes,
                                         .scratch_arguments = 1,
                                         .shared_state = {&image}});
  }

  Result<> unload(LoadedImage &image) override {
    if (image.mailbox != nullptr)
      GANGWAY_TRY(device_.pinned.release(image.mailbox->memory()));
    return image.unload(device_);
  }

  Result<> run(OutlinedRegion &outlined, void *variables, Request request,
               Region *region) override {
    const LoadedImage &image = *outlined.image;
    request = request.with_defaults(image, initial_);
    LaunchShape shape = GANGWAY_TRY(fullest_shape(outlined, request));
    if (request.teams > 0 && request.teams < shape.blocks)
      shape.blocks = static_cast<std::uint32_t>(request.teams);
    std::uint32_t &threads = shape.extent[1];
    std::uint64_t words[] = {
        reinterpret_cast<std::uint64_t>(variables), 0, stack_stride_,
        static_cast<std::uint64_t>(std::clamp<std::intptr_t>(request.threads, 0, INT_MAX))};
    const bool has_stacks = !outlined.lean || outlined.lean->needs_stacks;

    const auto plan = [&](const Failure *last) -> Launch {
      // Fewer blocks loop over the same teams, and a thread limit is only a limit. Blocks are what
      // costs stack memory, and threads are what costs a block's registers.
      if (last != nullptr)
        (threads == 1 || (shape.blocks > 1 && last->cause == Cause::out_of_memory) ? shape.blocks
                                                                                   : threads) /= 2;
      if (logs(LogLevel::debug))
        log(LogLevel::debug, fmt::format("launch {} on device {}: {} blocks of {} warps",
                                         outlined.kernel.name, number_, shape.blocks, threads));
      const std::size_t warps = std::size_t{shape.blocks} * threads;
      const StackLayout stacks{0, warps, stack_stride_, 0, stack_stride_ - stack_bytes};
      return {.shape = shape,
              .can_shrink = shape.blocks > 1 || threads > 1,
              .arguments = std::span(words).first(outlined.lean ? 4 : 3),
              .scratch_bytes = has_stacks ? warps * stack_stride_ : 0,
              .scratch_arguments = has_stacks ? 1U << 1 : 0,
              .host_rpc = image.mailbox.get(),
              .shared_state = state_of(outlined, request.stored_in(image, shape.blocks, threads)),
              .in_background = request.in_background,
              .needs_copies = image.mailbox != nullptr,
              .runs_alone = image.uses_heap,
              .stacks = device_.is_checked() && has_stacks ? std::optional(stacks) : std::nullopt};
    };
    return device_.launcher.run(outlined.kernel, std::cref(plan), region);
  }

  Result<Dimensions> complete(const OutlinedRegion &outlined, Dimensions wanted) const override {
    // A worker of several warps needs a barrier of its own.
    constexpr unsigned most_barriers = 15;
    const unsigned lanes = wanted.lanes != 0 ? wanted.lanes : warp_size;
    const unsigned with_registers = outlined.kernel.info.max_threads / lanes;
    const unsigned most = std::min(with_registers, lanes > warp_size ? most_barriers : UINT_MAX);
    const unsigned workers = wanted.workers != 0 ? wanted.workers : std::max(most, 1U);
    if (workers > most)
      return process_.errors.refuse(
          Failure::found(
              Cause::launch_too_large,
              fmt::format(
                  "The Nvidia accelerator has insufficient {}resources for {} workers with a "
                  "vector length of {}; it has them for {}",
                  workers <= with_registers ? "barrier " : "", workers, lanes, most),
              "lower num_workers or vector_length, or GOMP_OPENACC_DIM"),
          {.step = Step::launch});
    // Twice what the GPU holds at once.
    const unsigned each = 2 * std::clamp(2048 / (workers * lanes), 1U, 32U);
    return Dimensions{wanted.gangs != 0 ? wanted.gangs : each * device_.info().multiprocessors,
                      workers, lanes};
  }

  Result<> run_gangs(OutlinedRegion &outlined, DevicePointer addresses, Dimensions dimensions,
                     const Start &start) override {
    // Users read the dimensions from this line of GCC's plugin.
    if (const auto debug = process_.libgomp.debug)
      debug(0, "  nvptx_exec: kernel %s: launch gangs=%u, workers=%u, vectors=%u\n",
            outlined.kernel.name.c_str(), dimensions.gangs, dimensions.workers, dimensions.lanes);
    std::uint64_t words[] = {address_of(addresses)};
    return start({.shape = {dimensions.gangs, {dimensions.lanes, dimensions.workers, 1}},
                  .arguments = words,
                  .runs_alone = outlined.image->uses_heap});
  }

private:
  Result<> connect_functions(LoadedImage &image, const FindVariable &find) {
    const auto &descriptor = *static_cast<const Descriptor *>(image.descriptor);
    if (image.layout() >= 3)
      GANGWAY_TRY(map_indirect_functions(device_, image, descriptor.indirect_function_count,
                                         "$offload_ind_func_table", find));
    const DevicePointer variable = image.needs.reverse_offload
                                       ? GANGWAY_TRY(find("__gomp_rev_offload_var"))
                                       : DevicePointer::null;
    if (variable != DevicePointer::null)
      GANGWAY_TRY(read_callers(device_, image, "$offload_func_table", find));
    if (image.callers.empty())
      return {};
    std::byte *const memory = GANGWAY_TRY(device_.pinned.allocate(sizeof(ReverseRequest)));
    image.mailbox = std::make_unique<Mailbox>(memory, process_.libgomp);
    return device_.transfers.upload(variable, &memory, sizeof memory);
  }

  /// One wave of blocks: each needs stacks, and they loop over the teams.
  Result<LaunchShape> fullest_shape(const OutlinedRegion &outlined, const Request &request) const {
    const DeviceInfo &device = device_.info();
    const std::intptr_t most =
        std::clamp<std::intptr_t>(outlined.kernel.info.max_threads / warp_size, 1, most_threads);
    const auto threads =
        static_cast<std::uint32_t>(std::min(warps_for(outlined, request.threads), most));
    // A program may size an array by one region's number of teams and index it in another. Under
    // GCC's own code all kernels of an image have the same registers, and so the same number.
    const bool hides_teams = outlined.lean && outlined.lean->hides_teams;
    const OutlinedRegion &model =
        hides_teams || outlined.image->hungriest == nullptr ? outlined : *outlined.image->hungriest;
    // GCC's plugin counts only the registers, and does not round them as the GPU does.
    int each = device.registers_per_multiprocessor /
               (static_cast<int>(threads * warp_size) * std::max(model.kernel.info.registers, 1));
    if (request.teams <= 0 || request.teams > device.multiprocessors)
      if (const int resident = GANGWAY_TRY(
              model.occupancy.resident_blocks(device_, model.kernel, threads, model.shared_bytes)))
        each = resident;
    return LaunchShape{static_cast<std::uint32_t>(std::max(each * device.multiprocessors, 1)),
                       {warp_size, threads, 1},
                       outlined.shared_bytes};
  }

  Device &device_;
  const int number_;
  const Process &process_;
  const ControlVariables initial_;
  /// Under `--check`, each stack has a guard of its own size below it.
  const std::size_t stack_stride_ = device_.is_checked() ? 2 * stack_bytes : stack_bytes;
};

} // namespace

std::unique_ptr<KernelAbi> make_nvptx_abi(Device &device, int number, const Process &process) {
  return std::make_unique<Nvptx>(device, number, process);
}

} // namespace gangway::gcc
