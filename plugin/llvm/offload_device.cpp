#include "plugin/llvm/offload_device.hpp"

#include "plugin/process/shutdown.hpp"
#include "plugin/runtime/device_report.hpp"
#include "plugin/process/fatal.hpp"
#include "plugin/runtime/open_devices.hpp"
#include "plugin/os/log.hpp"
#include "plugin/hal/host/device.hpp"
#include "plugin/llvm/devices.hpp"
#include "plugin/llvm/libomp/ompt.hpp"
#include "plugin/llvm/mapping/info_log.hpp"
#include "formats/regions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <utility>

namespace gangway::llvm {
namespace {

std::string describe_kernel(const std::string &name) {
  const std::optional<formats::RegionName> region = formats::RegionName::of(name);
  return region
             ? fmt::format("the target region in {} at line {}", region->function, region->number)
             : "the kernel " + name;
}

/// A thread that the exit has overtaken must not change how the process ends.
bool is_to_be_held(const Failure &failure) {
  return failure.cause == Cause::exiting && shutdown::is_bystander();
}

} // namespace

void Slot::fail(const Failure &failure) {
  if (is_to_be_held(failure))
    shutdown::hold(abort_with);
  abort_with(
      explain(fmt::format("device {}: {}", place_.number, summary_of(failure, describe_kernel)),
              device_ != nullptr ? with_way_to_check(failure, *device_) : failure, info_));
}

/// A driver that has shut down has no work left, and a destructor may still give memory back.
void Slot::await_streams() {
  if (const Result<> drained = queues_->drain();
      !drained && drained.error().cause != Cause::exiting)
    fail(drained.error());
}

void Slot::retire(const Failure &failure) {
  if (device_ != nullptr) {
    delist_open_device(*device_);
    if (const Result<> closed = device_->close({.optional = true}); !closed)
      fail(closed.error());
  }
  report_fallback(fmt::format("running on the host in place of device {}: {}", place_.number,
                              summary_of(failure, describe_kernel)),
                  failure, info_);
  retirement_ = failure;
  // What it did before its driver shut down has left nothing behind.
  work_ = Work::none;
  is_retired_ = true;
}

void Slot::refuse_host(std::string_view reason) {
  if (is_to_be_held(retirement_))
    shutdown::hold(abort_with);
  abort_with(
      explain(fmt::format("the host can't take the place of device {}: {}", place_.number, reason),
              retirement_, info_));
}

Result<> Slot::open() {
  if (driver_ == nullptr) {
    device_ = std::make_unique<Device>(host::open_device(), info_, settings_, errors_);
    queues_ = std::make_unique<UserQueues>(*device_);
    abi_ = make_host_abi(errors_, place_);
    return {};
  }
  const Tuning tuning = GANGWAY_TRY(errors_.attempt({.step = Step::load}, Tuning::read));
  auto backend = GANGWAY_TRY(errors_.attempt(
      {.step = Step::open, .host_can_take_over = settings_.host_forbidden_by().empty()},
      [&] { return driver_->open(info_.ordinal, StockRuntime::libomptarget); }));
  device_ = std::make_unique<Device>(std::move(backend), info_, settings_, errors_);
  queues_ = std::make_unique<UserQueues>(*device_);
  list_open_device(*device_, info_.vendor);
  abi_ = (info_.vendor == Vendor::hsa ? make_amdgcn_abi
                                              : make_nvptx_abi)(*device_, place_, tuning);
  return {};
}

Result<> Slot::load(const std::shared_ptr<const Library> &library, bool is_empty) {
  const ErrorContext context{.step = Step::load,
                                    .host_can_take_over =
                                        is_empty && settings_.host_forbidden_by().empty(),
                                    .host_versions_may_be_missing = true};
  const image::LlvmImage *code = GANGWAY_TRY(errors_.attempt(context, [&] {
    return driver_ != nullptr ? library->image_for(info_) : library->image_for_host();
  }));
  return abi_->load(images_.emplace_back(library, code), context);
}

/// Clang 16 lists constructors and destructors as kernels, and the latter run last to first.
Result<> Slot::run_entries(LoadedImage &image, Entry::Flag kind) {
  std::vector<Region *> chosen;
  for (Region &region : image.regions)
    if (region.entry != nullptr && (region.entry->flags & kind) != 0)
      chosen.push_back(&region);
  if (kind == Entry::destructor)
    std::ranges::reverse(chosen);
  for (Region *region : chosen) {
    Device::end_region();
    GANGWAY_TRY(abi_->launch(*region, {.version = 2, .teams = 1, .threads = 1}));
  }
  return {};
}

Result<> Slot::start(LoadedImage &image) {
  for (const auto &[entry, address] : image.globals) {
    if ((entry->flags & Entry::indirect_function) != 0) {
      // The global holds the function's address, to which a region's pointers are translated.
      DevicePointer function{};
      GANGWAY_TRY(device_->download(&function, address, sizeof function));
      InfoLog(number(), Construct::region, nullptr)
          .copied(Direction::from_device, host_address(&function), address, sizeof function,
                  entry->name);
      table_.add_global(entry->address, 1, function, entry->name);
      continue;
    }
    // With shared memory, a global is a pointer to the host's variable.
    if (requires_shared_memory())
      GANGWAY_TRY(device_->upload(address, entry->address, entry->size));
    table_.add_global(entry->address, entry->size, address, entry->name);
  }
  {
    const std::unique_lock lock(regions_mutex_);
    for (Region &region : image.regions)
      regions_.emplace(region.entry->address, &region);
  }
  GANGWAY_TRY(abi_->run_constructors(image));
  return run_entries(image, Entry::constructor);
}

Result<> Slot::bring_in(const Libraries &libraries) {
  const bool is_empty = device_ == nullptr;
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
    ompt::note_opened(number(), driver_ != nullptr ? info_.architecture.c_str() : "x86-64", this);
  }
  for (LoadedImage *image : added) {
    ompt::note_loaded(number(), image->library->path.c_str(), image->code->bytes);
    GANGWAY_TRY(start(*image));
  }
  return {};
}

void Slot::catch_up(std::pair<Libraries, std::uint64_t> (*registered)()) {
  if (driver_ != nullptr && !is_forked_child())
    is_touched_ = true;
  ompt::connect();
  std::unique_lock lock(images_mutex_);
  const auto [libraries, change] = registered();
  if (is_up_to(change))
    return;
  if (const Result<> result = is_retired_ ? Result<>{} : bring_in(libraries); !result) {
    if (result.error().verdict == Verdict::fatal) {
      // If this thread is held, the exit still needs the lock.
      if (is_to_be_held(result.error()))
        lock.unlock();
      fail(result.error());
    }
    retire(result.error());
  }
  change_seen_.store(change, std::memory_order_release);
}

bool Slot::is_out_of_reach() {
  return is_inherited() || (is_ready() && device_->find_driver_gone());
}

void Slot::check_reach() {
  if (is_inherited())
    fail(refusal_for_child(errors_));
  if (is_forked_child())
    return;
  shutdown::await_outcome();
  if (driver_ == nullptr || !is_ready() || !settings_.host_forbidden_by().empty())
    return;
  // Otherwise the construct fails, if it needs the driver.
  std::optional<Failure> gone = device_->find_driver_gone();
  const std::scoped_lock lock(images_mutex_);
  if (gone && !is_retired_ && !has_shared_blocks() && !device_->holds_blocks() &&
      table_.is_surely_empty() &&
      errors_.rule(*gone, {.step = Step::open, .retried = true}) != Verdict::fatal)
    retire(*gone);
}

Result<> Slot::destroy(LoadedImage &image) {
  if (std::exchange(image.is_destroyed, true))
    return {};
  if (!device_->can_run_destructors())
    return {};
  GANGWAY_TRY(run_entries(image, Entry::destructor));
  return abi_->run_destructors(image);
}

void Slot::begin_exit() {
  if (errors_.in_forked_child() || is_retired_)
    return;
  if (driver_ != nullptr && info_.vendor == Vendor::cuda) {
    const std::scoped_lock lock(images_mutex_);
    for (LoadedImage &image : std::views::reverse(images_))
      if (const Result<> result = destroy(image); !result)
        fail(result.error());
  }
  if (is_known_to_tool_.exchange(false))
    ompt::note_closed(number());
}

Result<> Slot::take_out(std::list<LoadedImage>::iterator image) {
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

void Slot::unload(const Library &library, bool is_exiting) {
  if (errors_.in_forked_child() || is_retired_)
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
    fail(result.error());
}

Result<> Slot::launch(const LaunchRequest &request) {
  std::shared_lock lock(regions_mutex_);
  const auto found = regions_.find(request.region_id);
  Region *const region = found != regions_.end() ? found->second : nullptr;
  lock.unlock();
  if (region == nullptr) [[unlikely]] {
    return errors_.refuse(
        Failure::found(Cause::defect, "no registered image has this region",
                       "link the program with the same offload flags that it was compiled with"),
        {.step = Step::launch});
  }
  Result<> result = abi_->launch(*region, request);
  if (!result && result.error().cause != Cause::kernel_fault)
    result.error().kernel = region->kernel.name;
  return result;
}

Result<void *> Slot::allocate_shared(std::size_t bytes) {
  void *const memory = GANGWAY_TRY(device_->allocate_pinned(bytes));
  const std::scoped_lock lock(shared_blocks_mutex_);
  shared_blocks_[DevicePointer{host_address(memory)}] = bytes;
  return memory;
}

Result<> Slot::release_shared(void *memory) {
  {
    const std::scoped_lock lock(shared_blocks_mutex_);
    shared_blocks_.erase(DevicePointer{host_address(memory)});
  }
  return device_->release_pinned(static_cast<std::byte *>(memory));
}

bool Slot::has_shared_blocks() {
  const std::scoped_lock lock(shared_blocks_mutex_);
  return !shared_blocks_.empty();
}

bool Slot::shares(DeviceRange range) {
  const std::scoped_lock lock(shared_blocks_mutex_);
  return lies_in_one(shared_blocks_, range.start, range.size);
}

bool Slot::owns(DeviceRange range) {
  return device_->holds(range.start, range.size) || locked_memory_.holds(range) ||
         MappingTable::Access(table_).is_in_global(range.start, range.size);
}

} // namespace gangway::llvm
