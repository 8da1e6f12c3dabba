#include "plugin/llvm/llvm_device.hpp"

#include "plugin/llvm/libomp/ompt.hpp"
#include "plugin/llvm/mapping/info_log.hpp"
#include "plugin/llvm/zero_copy.hpp"
#include "plugin/process/shutdown.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <utility>

namespace gangway::llvm {

/// A driver that has shut down has no work left, and a destructor may still give memory back.
void LlvmDevice::await_streams() {
  if (const Result<> drained = device().user_queues.drain();
      !drained && drained.error().cause != Cause::exiting)
    fail(*this, drained.error());
}

void LlvmDevice::refuse_host(std::string_view reason) {
  if (is_overtaken_by_exit(fallback_cause()))
    shutdown::hold(ExitMode::abort);
  fatal_exit(ExitMode::abort, explain(fmt::format("the host can't take the place of device {}: {}",
                                                  place_.number, reason),
                                      fallback_cause(), info()));
}

Result<> LlvmDevice::open() {
  if (!is_gpu()) {
    open_host(settings().device_options());
    abi_ = make_host_abi(errors(), place_);
    return {};
  }
  const Tuning tuning = GANGWAY_TRY(errors().attempt({.step = Step::load}, Tuning::read));
  GANGWAY_TRY(
      open_gpu(StockRuntime::libomptarget,
               {.step = Step::open, .host_can_take_over = settings().host_forbidden_by().empty()}));
  abi_ =
      (info().vendor == Vendor::hsa ? make_amdgcn_abi : make_nvptx_abi)(device(), place_, tuning);
  return {};
}

Result<> LlvmDevice::load(const std::shared_ptr<const Library> &library, bool is_empty) {
  const ErrorContext context{.step = Step::load,
                             .host_can_take_over =
                                 is_empty && settings().host_forbidden_by().empty(),
                             .host_versions_may_be_missing = true};
  const image::LlvmImage *code = GANGWAY_TRY(errors().attempt(
      context, [&] { return is_gpu() ? library->image_for(info()) : library->image_for_host(); }));
  return abi_->load(images_.emplace_back(DeviceImage{}, library, code), context);
}

/// Clang 16 lists constructors and destructors as kernels, and the latter run last to first.
Result<> LlvmDevice::run_entries(LoadedImage &image, Entry::Flag kind) {
  std::vector<OutlinedRegion *> chosen;
  for (OutlinedRegion &outlined : image.regions)
    if (outlined.entry != nullptr && (outlined.entry->flags & kind) != 0)
      chosen.push_back(&outlined);
  if (kind == Entry::destructor)
    std::ranges::reverse(chosen);
  for (OutlinedRegion *outlined : chosen) {
    GANGWAY_TRY(abi_->launch(*outlined, {.version = 2, .teams = 1, .threads = 1}, nullptr));
  }
  return {};
}

Result<> LlvmDevice::start(LoadedImage &image) {
  for (const auto &[entry, address] : image.globals) {
    if ((entry->flags & Entry::indirect_function) != 0) {
      // The global holds the function's address, to which a region's pointers are translated.
      DevicePointer function{};
      GANGWAY_TRY(device().transfers.download(&function, address, sizeof function));
      InfoLog(number(), Construct::region, nullptr)
          .copied(Direction::from_device, host_address(&function), address, sizeof function,
                  entry->name);
      table_.add_global(entry->address, 1, function, entry->name);
      continue;
    }
    // With shared memory, a global is a pointer to the host's variable.
    if (requires_shared_memory() || (is_zero_copy_ && starts_from_host(*entry)))
      GANGWAY_TRY(device().transfers.upload(address, entry->address, entry->size));
    table_.add_global(entry->address, entry->size, address, entry->name);
  }
  {
    const std::unique_lock lock(regions_mutex_);
    for (OutlinedRegion &outlined : image.regions)
      regions_.emplace(outlined.entry->address, &outlined);
  }
  GANGWAY_TRY(abi_->run_constructors(image));
  return run_entries(image, Entry::constructor);
}

Result<> LlvmDevice::bring_in(const Libraries &libraries) {
  const bool is_empty = !was_opened();
  if (is_empty)
    GANGWAY_TRY(open());
  // What was left in place at exit must not be taken for a library that now has its addresses.
  for (auto next = images_.begin(); next != images_.end();)
    if (const auto image = next++;
        image->is_destroyed && std::ranges::count(libraries, image->library) == 0)
      GANGWAY_TRY(take_out(image));
  // All are loaded before any constructor runs, so that a failure finds nothing done.
  std::vector<LoadedImage *> added;
  for (const auto &library : libraries)
    if (!library->entries.empty() &&
        std::ranges::count(images_, library, &LoadedImage::library) == 0) {
      GANGWAY_TRY(load(library, is_empty));
      added.push_back(&images_.back());
    }
  if (is_empty) {
    is_known_to_tool_ = true;
    ompt::note_opened(number(), is_gpu() ? info().architecture.c_str() : "x86-64", this);
  }
  for (LoadedImage *image : added) {
    ompt::note_loaded(number(), image->library->path.c_str(), image->code->bytes);
    GANGWAY_TRY(start(*image));
  }
  return {};
}

void LlvmDevice::catch_up() {
  claim();
  ompt::connect(place_.count);
  std::unique_lock lock(images_mutex_);
  const auto [libraries, change] = registry().snapshot();
  if (is_up_to(change))
    return;
  if (const Result<> result = has_fallen_back() ? Result<>{} : bring_in(libraries); !result) {
    if (result.error().verdict == Verdict::fatal) {
      // If this thread is held, the exit still needs the lock.
      if (is_overtaken_by_exit(result.error()))
        lock.unlock();
      fail(*this, result.error());
    }
    or_abort(*this, fall_back(result.error()));
  }
  change_seen_.store(change, std::memory_order_release);
}

bool LlvmDevice::is_out_of_reach() {
  return is_inherited() || (is_ready() && device().find_driver_gone());
}

void LlvmDevice::check_reach() {
  if (is_inherited())
    fail(*this, refusal_for_child(errors()));
  if (is_forked_child())
    return;
  shutdown::await_outcome();
  if (!is_gpu() || !is_ready() || !settings().host_forbidden_by().empty())
    return;
  // Otherwise the construct fails, if it needs the driver.
  std::optional<Failure> gone = device().find_driver_gone();
  const std::scoped_lock lock(images_mutex_);
  if (gone && !has_fallen_back() && !has_shared_blocks() && !device().allocator.holds_blocks() &&
      table_.is_surely_empty() &&
      errors().rule(*gone, {.step = Step::open, .retried = true}) != Verdict::fatal) {
    // What it did before its driver shut down has left nothing behind.
    work_ = Work::none;
    or_abort(*this, fall_back(*gone));
  }
}

Result<> LlvmDevice::destroy(LoadedImage &image) {
  if (std::exchange(image.is_destroyed, true) || !device().can_run_destructors())
    return {};
  GANGWAY_TRY(run_entries(image, Entry::destructor));
  return abi_->run_destructors(image);
}

void LlvmDevice::begin_exit() {
  if (is_forked_child() || has_fallen_back())
    return;
  if (is_gpu() && info().vendor == Vendor::cuda) {
    const std::scoped_lock lock(images_mutex_);
    for (LoadedImage &image : std::views::reverse(images_))
      if (const Result<> result = destroy(image); !result)
        fail(*this, result.error());
  }
  if (is_known_to_tool_.exchange(false))
    ompt::note_closed(number());
}

Result<> LlvmDevice::take_out(std::list<LoadedImage>::iterator image) {
  for (const Global &global : image->globals)
    table_.remove_global(global.entry->address);
  {
    const std::unique_lock lock(regions_mutex_);
    std::erase_if(regions_, [&](const auto &each) { return each.second->image == &*image; });
  }
  ompt::note_unloaded(number(), image->code->bytes);
  GANGWAY_TRY(abi_->unload(*image));
  images_.erase(image);
  return {};
}

void LlvmDevice::unload(const Library &library, bool is_exiting) {
  if (is_forked_child() || has_fallen_back())
    return;
  const std::scoped_lock lock(images_mutex_);
  const auto image = std::ranges::find_if(
      images_, [&](const LoadedImage &each) { return each.library.get() == &library; });
  if (image == images_.end())
    return;
  Result<> result = destroy(*image);
  if (result && !is_exiting)
    result = take_out(image);
  if (!result)
    fail(*this, result.error());
}

Result<> LlvmDevice::launch(const LaunchRequest &request, Region &region) {
  std::shared_lock lock(regions_mutex_);
  const auto found = regions_.find(request.region_id);
  OutlinedRegion *const outlined = found != regions_.end() ? found->second : nullptr;
  lock.unlock();
  if (outlined == nullptr) {
    return errors().refuse(
        Failure::found(Cause::defect, "no registered image has this region",
                       "link the program with the same offload flags that it was compiled with"),
        {.step = Step::launch});
  }
  return run_region(outlined->kernel, [&] { return abi_->launch(*outlined, request, &region); });
}

bool LlvmDevice::is_accessible(DeviceRange range) {
  return info().reaches_host_memory || device().allocator.holds(range.start, range.size) ||
         device().pinned.holds(range) || shares(range) ||
         MappingTable::Access(table_).is_in_global(range.start, range.size);
}

} // namespace gangway::llvm
