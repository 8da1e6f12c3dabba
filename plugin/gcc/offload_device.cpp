#include "plugin/gcc/offload_device.hpp"

#include "plugin/process/shutdown.hpp"
#include "plugin/runtime/device_report.hpp"
#include "plugin/process/fatal.hpp"
#include "plugin/runtime/open_devices.hpp"
#include "plugin/os/log.hpp"
#include "plugin/hal/host/device.hpp"
#include "formats/regions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace gangway::gcc {
namespace {

std::string describe_kernel(const std::string &name) {
  const std::optional<formats::RegionName> region = formats::RegionName::of(name);
  if (!region)
    return "the kernel " + name;
  return "the target region " + name + (name.starts_with("_Z") ? " in " + region->function : "");
}

} // namespace

std::unexpected<Failure> Slot::refuse(Step step, const char *what, const char *cure) const {
  return process_.errors.refuse(Failure::found(Cause::defect, what, cure),
                               {.step = step, .host_can_take_over = false});
}

Result<> Slot::check_addresses(const void *device, const void *host, std::size_t bytes) {
  if (bytes == 0)
    return {};
  if (device == nullptr || host == nullptr)
    return refuse(Step::copy,
                  device == nullptr ? "invalid device address: it is null"
                                    : "invalid host address: it is null",
                  "check what the allocation returned");
  // A variable has one address where the host stands in.
  if (device != host || !device_->holds(DevicePointer{reinterpret_cast<std::uint64_t>(device)}))
    return {};
  return refuse(Step::copy, "invalid host or device address: both are the device's",
                "give the host's address for the host's side of the copy");
}

Result<DevicePointer> Slot::allocate(std::size_t bytes) {
  Result<DevicePointer> start = device_for_data().allocate(bytes);
  if (start || start.error().cause != Cause::out_of_memory || !queues_->holds_callbacks())
    return start;
  // Callbacks free what queued work has used.
  GANGWAY_TRY(queues_->wait_for_all());
  return device_->allocate(bytes);
}

Result<const Identity *> Slot::identity() {
  const std::scoped_lock lock(identity_mutex_);
  if (!identity_)
    identity_ =
        GANGWAY_TRY(process_.errors.attempt({.step = Step::open, .host_can_take_over = false},
                                           [&] { return driver_.identify(info_.ordinal); }));
  return &*identity_;
}

void Slot::use(std::unique_ptr<Backend> backend, const Settings &settings) {
  device_ = std::make_unique<Device>(std::move(backend), info_, settings, process_.errors);
  queues_ = std::make_unique<UserQueues>(*device_);
}

std::string Slot::explain_fatal(Failure failure) {
  if (failure.cause == Cause::kernel_fault && queues_ != nullptr) {
    std::vector<std::string> names = queues_->kernel_names();
    if (!failure.kernel.empty() && std::ranges::count(names, failure.kernel) == 0)
      names.push_back(failure.kernel);
    names.insert(names.end(), failure.suspects.begin(), failure.suspects.end());
    if (names.size() == 1)
      failure.kernel = names.front();
    else
      failure.suspects = std::move(names);
  }
  if (device_ != nullptr)
    failure = with_way_to_check(std::move(failure), *device_);
  return explain(fmt::format("device {}: {}", number_, summary_of(failure, describe_kernel)),
                 failure, info_);
}

std::string Slot::obstacle_to_fallback() const {
  if (holds_data_ || !images_.empty())
    return "the device already holds data or code";
  return obstacle_to_host(process_);
}

Result<> Slot::fall_back_or_fail(Failure failure, const std::string &obstacle) {
  if (failure.verdict == Verdict::fatal) {
    Failure otherwise = failure;
    otherwise.verdict.reset();
    if (!obstacle.empty() &&
        process_.errors.rule(otherwise, {.step = failure.step, .retried = true}) != Verdict::fatal)
      failure.detail += "\nthe host can't take over: " + obstacle;
    return std::unexpected(std::move(failure));
  }
  if (device_ != nullptr) {
    delist_open_device(*device_);
    GANGWAY_TRY(device_->close({.optional = true}));
  }
  report_fallback(fmt::format("running on the host in place of device {}: {}", number_,
                              summary_of(failure, describe_kernel)),
                  failure, info_);

  is_host_ = true;
  use(host::open_device(), Settings{.plain = true});
  abi_ = make_host_abi(process_);
  return {};
}

Result<> Slot::open() {
  is_touched_ = !is_forked_child();
  fate_ = Fate::open;
  const std::string obstacle = obstacle_to_fallback();
  auto backend =
      process_.errors.attempt({.step = Step::open, .host_can_take_over = obstacle.empty()},
                             [&] { return driver_.open(info_.ordinal, StockRuntime::libgomp); });
  if (!backend)
    return fall_back_or_fail(std::move(backend.error()), obstacle);
  use(std::move(*backend), process_.settings);
  is_host_ = false;
  list_open_device(*device_, driver_.vendor());
  abi_ = (info_.vendor == Vendor::hsa ? make_gcn_abi
                                              : make_nvptx_abi)(*device_, number_, process_);
  return {};
}

Result<const LoadedImage *> Slot::load(unsigned version, const void *descriptor,
                                       LoadedImage::Needs needs) {
  const std::string obstacle = obstacle_to_fallback();
  LoadedImage *image = &images_.emplace_back(version, descriptor, needs);
  if (Result<> loaded = abi_->load(*image, obstacle.empty()); !loaded) {
    GANGWAY_TRY(fall_back_or_fail(std::move(loaded.error()), obstacle));
    images_.pop_back();
    image = &images_.emplace_back(version, descriptor, needs);
    GANGWAY_TRY(abi_->load(*image, false));
  }
  for (Region &region : image->regions) {
    region.slot = this;
    region.image = image;
  }
  has_code_ = true;
  return image;
}

Result<> Slot::run_destructors(LoadedImage &image) {
  if (image.destructors != nullptr && device_->can_run_destructors())
    GANGWAY_TRY(abi_->run_alone(image, *image.destructors));
  image.destructors.reset();
  return {};
}

Result<> Slot::unload(const void *descriptor) {
  const auto image = std::ranges::find(images_, descriptor, &LoadedImage::descriptor);
  if (image == images_.end() || process_.errors.in_forked_child())
    return {};
  GANGWAY_TRY(queues_->wait_for_all());
  GANGWAY_TRY(run_destructors(*image));
  GANGWAY_TRY(abi_->unload(*image));
  images_.erase(image);
  ++images_unloaded_;
  return {};
}

Result<> Slot::close(bool gives_back_memory) {
  if (device_ == nullptr || process_.errors.in_forked_child())
    return {};
  if (shutdown::has_begun()) {
    // Where the host stands in, a variable has only the host's copy.
    const bool has_variables = !is_host_ && std::ranges::any_of(images_, [](const auto &image) {
      return !image.variables.empty();
    });
    fate_ = has_variables || device_->holds_blocks() ? Fate::closed_with_data : Fate::closed_empty;
  }
  // At exit no image is unloaded first. The images stay, since other threads may still use them.
  for (LoadedImage &image : std::views::reverse(images_))
    GANGWAY_TRY(run_destructors(image));
  delist_open_device(*device_);
  // After `acc_shutdown` the process goes on, and another library may keep the context alive.
  if (gives_back_memory && images_unloaded_ != 0 && images_.empty())
    GANGWAY_TRY(device_->trim());
  return device_->close({.exiting = true});
}

} // namespace gangway::gcc
