#include "plugin/gcc/gcc_device.hpp"

#include "plugin/process/shutdown.hpp"

#include <algorithm>
#include <ranges>

namespace gangway::gcc {

std::unexpected<Failure> GccDevice::refuse(Step step, const char *what, const char *cure) const {
  return process_.errors.refuse(Failure::found(Cause::defect, what, cure),
                                {.step = step, .host_can_take_over = false});
}

Result<> GccDevice::check_addresses(const void *on_gpu, const void *host, std::size_t bytes) {
  if (bytes == 0)
    return {};
  if (on_gpu == nullptr || host == nullptr)
    return refuse(Step::copy,
                  on_gpu == nullptr ? "invalid device address: it is null"
                                    : "invalid host address: it is null",
                  "check what the allocation returned");
  // A variable has one address where the host stands in.
  if (on_gpu != host || !device().allocator.holds(on_device(on_gpu)))
    return {};
  return refuse(Step::copy, "invalid host or device address: both are the device's",
                "give the host's address for the host's side of the copy");
}

std::string GccDevice::obstacle_to_fallback() const {
  if (holds_data_ || !images_.empty())
    return "the device already holds data or code";
  return obstacle_to_host(process_);
}

Result<> GccDevice::stand_in_or_fail(Failure failure) {
  if (failure.verdict == Verdict::fatal)
    return std::unexpected(std::move(failure));
  GANGWAY_TRY(fall_back(failure));
  open_host({.plain = true});
  abi_ = make_host_abi(process_);
  return {};
}

Result<> GccDevice::open() {
  claim();
  state_ = State::open;
  const std::string obstacle = obstacle_to_fallback();
  Result<> opened = open_gpu(
      StockRuntime::libgomp,
      {.step = Step::open, .host_can_take_over = obstacle.empty(), .host_obstacle = obstacle});
  if (!opened)
    return stand_in_or_fail(std::move(opened.error()));
  abi_ =
      (info().vendor == Vendor::hsa ? make_gcn_abi : make_nvptx_abi)(device(), number(), process_);
  return {};
}

Result<const LoadedImage *> GccDevice::load(unsigned version, const void *descriptor,
                                            LoadedImage::Needs needs) {
  const std::string obstacle = obstacle_to_fallback();
  const ErrorContext context{
      .step = Step::load, .host_can_take_over = obstacle.empty(), .host_obstacle = obstacle};
  LoadedImage *image = &images_.emplace_back(DeviceImage{}, version, descriptor, needs);
  if (Result<> loaded = abi_->load(*image, context); !loaded) {
    GANGWAY_TRY(stand_in_or_fail(std::move(loaded.error())));
    images_.pop_back();
    image = &images_.emplace_back(DeviceImage{}, version, descriptor, needs);
    GANGWAY_TRY(abi_->load(*image, ImageLoader::too_late_for_host));
  }
  for (OutlinedRegion &outlined : image->regions) {
    outlined.target = this;
    outlined.image = image;
  }
  has_code_ = true;
  return image;
}

Result<> GccDevice::run_destructors(LoadedImage &image) {
  if (image.destructors != nullptr && device().can_run_destructors())
    GANGWAY_TRY(abi_->run_alone(image, *image.destructors));
  image.destructors.reset();
  return {};
}

Result<> GccDevice::unload(const void *descriptor) {
  const auto image = std::ranges::find(images_, descriptor, &LoadedImage::descriptor);
  if (image == images_.end() || is_forked_child())
    return {};
  GANGWAY_TRY(device().user_queues.wait_for_all());
  GANGWAY_TRY(run_destructors(*image));
  GANGWAY_TRY(abi_->unload(*image));
  images_.erase(image);
  ++images_unloaded_;
  return {};
}

Result<> GccDevice::close(bool gives_back_memory) {
  if (!was_opened() || is_forked_child())
    return {};
  if (shutdown::has_begun()) {
    // Where the host stands in, a variable has only the host's copy.
    const bool has_variables =
        !has_fallen_back() &&
        std::ranges::any_of(images_, [](const auto &image) { return !image.variables.empty(); });
    state_ = has_variables || device().allocator.holds_blocks() ? State::closed_with_data
                                                                : State::closed_empty;
  }
  // At exit no image is unloaded first. The images stay, since other threads may still use them.
  for (LoadedImage &image : std::views::reverse(images_))
    GANGWAY_TRY(run_destructors(image));

  // After `acc_shutdown` the process goes on, and another library may keep the context alive.
  if (gives_back_memory && images_unloaded_ != 0 && images_.empty()) {
    GANGWAY_TRY(device().allocator.trim());
    GANGWAY_TRY(device().transfers.release_slots());
  }
  return close_device({.exiting = true});
}

} // namespace gangway::gcc
