#include "plugin/gcc/host_fallback.hpp"

#include "plugin/gcc/kernel_abi/suitability.hpp"
#include "plugin/image/loaded_objects.hpp"
#include "plugin/process/shutdown.hpp"
#include "plugin/runtime/bypass.hpp"
#include "plugin/runtime/device_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace gangway::gcc {
namespace {

using image::OffloadingObject;
using Objects = std::vector<OffloadingObject>;

std::uintptr_t number(const void *address) { return reinterpret_cast<std::uintptr_t>(address); }

/// Finding them reads every object's file, so they are kept until one comes or goes.
std::shared_ptr<const Objects> offloading_objects() {
  static constinit std::mutex mutex;
  static constinit std::uint64_t found_at = 0;
  static auto &found = *std::make_unique<std::shared_ptr<const Objects>>().release();
  const std::uint64_t changes = image::loader_changes();
  const std::scoped_lock lock(mutex);
  if (std::exchange(found_at, changes) != changes)
    found = std::make_shared<const Objects>(image::find_offloading_objects());
  return found;
}

/// `obstacle` says why the host can't take over, if it can't.
void rule(Failure failure, std::string_view obstacle, Step step, std::string_view headline,
          std::atomic<bool> &has_warned, GccDevice &target) {
  if (obstacle.empty())
    obstacle = target.settings().host_forbidden_by();
  const ErrorContext at{.step = step,
                        .host_can_take_over = obstacle.empty(),
                        .retried = true,
                        .host_obstacle = obstacle};
  if (target.errors().rule(failure, at) == Verdict::fatal)
    fatal_exit(
        ExitMode::with_handlers,
        explain(fmt::format("device {}: {}", target.number(), headline), failure, target.info()));
  if (!has_warned.exchange(true))
    report_fallback(target.number(), headline, failure, target.info());
}

Failure too_early_or_late(const OffloadingObject &object) {
  return Failure::found(Cause::wrong_image,
                        "GCC registers the device code of " + object.path +
                            " only after its constructors, and withdraws it before its destructors",
                        "move their regions and updates to a function that is called later, or "
                        "make their object a `static` inside a function");
}

/// libgomp lists a registered image's functions and variables among what is mapped.
bool is_registered(const OffloadingObject &object, const GccDevice &target) {
  const auto variable = std::ranges::find_if_not(object.variables, &image::HostVariable::is_link);
  if (object.functions.empty() && variable == object.variables.end())
    return true;
  const void *const entry = object.functions.empty()
                                ? reinterpret_cast<const void *>(variable->address)
                                : object.functions.front();
  return target.process().libgomp.is_present(entry, target.number()) != 0;
}

} // namespace

bool rule_on_closed_device(const Construct &construct, GccDevice &target) {
  const Kind kind = construct.kind;
  // libgomp has no host to turn to for OpenACC, and would crash.
  if (construct.is_openacc && (kind == Kind::release || kind == Kind::wait))
    return false;
  if (construct.is_openacc
          ? kind == Kind::query || kind == Kind::lookup
          : kind != Kind::region && !(target.has_lost_data() && construct.copies_back()))
    return true;
  const std::string_view obstacle =
      target.has_lost_data() ? "the device held mapped data or `declare target` variables"
      : construct.is_openacc ? "the construct is OpenACC's"
                             : target.settings().host_forbidden_by();
  if (!obstacle.empty() && shutdown::is_other_thread())
    shutdown::hold(ExitMode::without_handlers);
  static std::atomic<bool> has_warned;
  rule(Failure::found(Cause::exiting,
                      "libgomp closes its devices before the exit handlers and static destructors "
                      "that are older than the first device construct",
                      "finish device work before `main` returns, or call omp_get_num_devices() "
                      "before that handler is registered or that object is made"),
       obstacle, Step::open, "the process is exiting", has_warned, target);
  return true;
}

void rule_on_missing_code(const void *function, GccDevice &target) {
  const std::shared_ptr<const Objects> objects = offloading_objects();
  const auto has_code = [&](const OffloadingObject &object) {
    return object.images.has_code_for(target.info().vendor);
  };
  std::string_view obstacle;
  if (target.holds_lasting_data())
    obstacle = "the program has data on the device";
  else if (std::ranges::any_of(*objects, [&](const OffloadingObject &object) {
             return object.has_writable_variable && has_code(object);
           }))
    obstacle = "the program has `declare target` variables";

  const auto object = std::ranges::find_if(
      *objects, [&](const OffloadingObject &each) { return each.holds(number(function)); });
  static std::atomic<bool> has_warned[2];
  if (object != objects->end() && has_code(*object) && !is_registered(*object, target))
    return rule(too_early_or_late(*object), obstacle, Step::load,
                "a constructor or a destructor has a region", has_warned[0], target);
  Failure failure = check_images(target.info(), file_holding(function).native(), {}).error();
  if (object != objects->end() && has_code(*object))
    failure.what = object->path + " has code for the device, but none for this region";
  else
    failure.cure += "; or load the library first, with LD_PRELOAD, to run everything on the host";
  rule(std::move(failure), obstacle, Step::load, "a region has no device code", has_warned[1],
       target);
}

void check_variables(const Construct &construct, GccDevice &target) {
  // Both only grow, so an equal sum means that no object or image has gone or come unregistered.
  const std::uint64_t changes = image::loader_changes() + target.images_unloaded();
  if (target.all_registered_at == changes)
    return;
  bool are_all_registered = true;
  const std::shared_ptr<const Objects> objects = offloading_objects();
  for (const OffloadingObject &object : *objects) {
    if (object.variables.empty() || !object.images.has_code_for(target.info().vendor) ||
        is_registered(object, target))
      continue;
    are_all_registered = false;
    static std::atomic<bool> has_warned;
    for (const void *address : construct.addresses)
      if (object.holds(number(address)) &&
          std::ranges::any_of(object.variables, [&](const image::HostVariable &variable) {
            return number(address) - variable.address < variable.size();
          }))
        rule(too_early_or_late(object), "the item is a `declare target` variable", Step::load,
             "a constructor or a destructor moves a variable", has_warned, target);
  }
  if (are_all_registered)
    target.all_registered_at = changes;
}

} // namespace gangway::gcc
