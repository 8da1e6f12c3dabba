#include "plugin/gcc/registrations.hpp"

#include "plugin/core/ending.hpp"
#include "plugin/gcc/call_stack.hpp"
#include "plugin/gcc/lookout.hpp"

#include <algorithm>
#include <utility>

namespace gangway::gcc {
namespace {

std::uintptr_t number(const void *address) { return reinterpret_cast<std::uintptr_t>(address); }

bool has_variable_at(const image::OffloadingObject &object, const void *address) {
  return std::ranges::any_of(object.variables, [&](const image::HostVariable &variable) {
    return number(address) - variable.address < variable.size();
  });
}

} // namespace

bool Registrations::is_registered(const image::OffloadingObject &object) const {
  const auto next = descriptors_.lower_bound(object.start);
  return next != descriptors_.end() && object.holds(*next);
}

const image::OffloadingObject *Registrations::find_unregistered(const void *address,
                                                                Vendor vendor) {
  if (const std::uint64_t loaded = image::objects_loaded_so_far();
      std::exchange(objects_seen_, loaded) != loaded)
    objects_ = image::find_offloading_objects();
  const auto object = std::ranges::find_if(objects_, [&](const image::OffloadingObject &each) {
    return each.holds(number(address)) && each.images.has_code_for(vendor) && !is_registered(each);
  });
  return object != objects_.end() ? &*object : nullptr;
}

Result<> Registrations::rule(const image::OffloadingObject &object, bool device_holds_data,
                             const DeviceFacts &device, const Process &process) {
  Failure failure = Failure::found(
      Cause::wrong_image,
      "GCC registers the device code of " + object.path +
          " only after its constructors, and withdraws it before its destructors",
      "move their regions and updates to a function that is called later, or make their object a "
      "`static` inside a function");
  const std::string_view obstacle =
      device_holds_data || !object.variables.empty()
          ? "the program has mapped data or `declare target` variables"
          : process.settings.host_forbidden_by();
  if (!obstacle.empty())
    failure.detail = "the host can't take over: " + std::string(obstacle);
  if (process.judge.rule(
          failure, {.step = Step::load, .host_can_take_over = obstacle.empty(), .retried = true}) ==
      Verdict::fatal)
    return std::unexpected(std::move(failure));
  if (!std::exchange(has_warned_, true))
    report_fallback("a constructor's or destructor's regions run on the host", failure, device);
  return {};
}

void Registrations::note_opening(const Libgomp &libgomp) {
  const void *const region = find_caller_of(libgomp.entry(Libgomp::Entry::region));
  const void *const opener =
      region != nullptr ? region : find_caller_of(libgomp.entry(Libgomp::Entry::update));
  const std::scoped_lock lock(mutex_);
  opener_ = opener;
  opener_is_region_ = region != nullptr;
}

Result<> Registrations::note_loaded(const void *descriptor, const DeviceFacts &device,
                                    const Process &process) {
  const std::scoped_lock lock(mutex_);
  Result<> result;
  // If the next registration finds its object without an image, it came too early.
  if (opener_ != nullptr && find_caller_of(process.libgomp.register_image) != nullptr)
    if (const image::OffloadingObject *object =
            find_unregistered(std::exchange(opener_, nullptr), device.vendor);
        object != nullptr && (opener_is_region_ || !object->variables.empty()))
      result = rule(*object, false, device, process);
  descriptors_.insert(number(descriptor));
  if (is_watching_)
    stop_watching_object(descriptor);
  return result;
}

void Registrations::note_unloaded(const void *descriptor) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = descriptors_.find(number(descriptor)); found != descriptors_.end())
    descriptors_.erase(found);
  // Another object may get its addresses.
  opener_ = nullptr;
  watch_object(descriptor);
  is_watching_ = true;
}

void Registrations::watch(const image::OffloadingObject &object) {
  const std::scoped_lock lock(mutex_);
  if (is_registered(object))
    return;
  watch_object(reinterpret_cast<const void *>(object.start));
  is_watching_ = true;
}

Result<> Registrations::check(const void *address, bool is_region, bool device_holds_data,
                              const DeviceFacts &device, const Process &process) {
  const std::scoped_lock lock(mutex_);
  const image::OffloadingObject *object = find_unregistered(address, device.vendor);
  if (object == nullptr || (!is_region && !has_variable_at(*object, address)))
    return {};
  return rule(*object, device_holds_data, device, process);
}

} // namespace gangway::gcc
