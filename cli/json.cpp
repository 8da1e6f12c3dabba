#include "cli/json.hpp"

#include "plugin/os/log.hpp"

#include <nlohmann/json.hpp>

namespace gangway::cli {
namespace {

using Json = nlohmann::ordered_json;

Json or_null(const std::string &text) { return text.empty() ? Json() : Json(text); }

template <class Enumeration>
Json name_in(std::span<const std::string_view> names, std::optional<Enumeration> value) {
  return value ? Json(names[static_cast<std::size_t>(*value)]) : Json();
}

Json name_of(std::optional<Verdict> verdict) { return name_in(verdict_names, verdict); }
Json name_of(std::optional<Step> step) { return name_in(step_names, step); }

/// Paths and variables need not be UTF-8.
std::string printed(const Json &value) {
  return value.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

Json described(const DriverInfo &info) {
  Json devices = Json::array();
  for (const DeviceInfo &device : info.usable)
    devices.push_back({{"ordinal", device.ordinal},
                       {"name", device.name},
                       {"architecture", device.architecture},
                       {"memory_bytes", device.memory_bytes},
                       {"multiprocessors", device.multiprocessors},
                       {"reaches_host_memory", device.reaches_host_memory},
                       {"pci_address", device.pci_address}});
  Json problems = Json::array();
  for (const Problem &problem : info.problems) {
    const Failure &failure = problem.failure;
    problems.push_back({{"kind", problem.kind},
                        {"summary", problem.summary},
                        {"ordinal", problem.ordinal ? Json(*problem.ordinal) : Json()},
                        {"step", name_of(failure.step)},
                        {"verdict", name_of(failure.verdict)},
                        {"code", failure.code ? Json(*failure.code) : Json()},
                        {"cause", cause_of(failure)},
                        {"detail", formats::trim(failure.detail)},
                        {"cure", cure_for(failure)}});
  }
  return {{"supported", true},
          {"library", or_null(info.driver->library_path())},
          {"library_version", or_null(info.library_version)},
          {"module_version", or_null(info.probe.module_version)},
          {"reached", name_of(info.reached)},
          {"devices", devices},
          {"problems", problems}};
}

void add_obstacle(Json &entry, const std::optional<optimizer::Obstacle> &obstacle) {
  entry["cause"] = obstacle ? or_null(obstacle->what) : Json();
  entry["cure"] = obstacle ? or_null(obstacle->cure) : Json();
}

Json described(const optimizer::KernelReport &kernel, const std::string &path) {
  constexpr std::string_view lane_names[] = {"one", "simd", "chunks", "neighbours"};
  Json entry{{"file", path},
             {"kernel", kernel.name},
             {"place", or_null(kernel.place)},
             {"lean", kernel.lean.has_value()},
             {"lanes", uses_all_lanes(kernel)},
             {"parallel", Json::array()}};
  add_obstacle(entry, kernel.obstacle);
  for (const optimizer::ParallelReport &region : kernel.parallel_regions)
    add_obstacle(entry["parallel"].emplace_back(
                     Json{{"place", or_null(region.place)},
                          {"lanes", name_in(lane_names, std::optional(region.lanes))}}),
                 region.obstacle);
  return entry;
}

} // namespace

std::string as_json(const std::vector<ImageReport> &images) {
  Json all{{"optimize", Json::array()}, {"untouched", Json::array()}};
  for (const auto &[path, kernels] : images)
    if (kernels)
      for (const optimizer::KernelReport &kernel : *kernels)
        all["optimize"].push_back(described(kernel, path));
    else
      all["untouched"].push_back({{"file", path}, {"cause", kernels.error()}});
  return printed(all);
}

std::string as_json(const std::vector<Explanation> &explanations) {
  Json list = Json::array();
  for (const Explanation &entry : explanations) {
    Json steps = Json::array();
    for (const StepVerdict &at : entry.steps)
      steps.push_back({{"step", name_of(at.step)},
                       {"verdict", name_of(at.verdict)},
                       {"after_retry", name_of(at.after_retry)},
                       {"without_gpu", name_of(at.without_gpu)}});
    list.push_back({{"vendor", vendor_name(entry.vendor)},
                    {"name", entry.code->name},
                    {"number", entry.code->number},
                    {"meaning", entry.code->meaning},
                    {"cure", entry.code->cure},
                    {"steps", steps},
                    {"check", entry.check},
                    {"check_at_start", entry.check_at_start}});
  }
  return printed(list);
}

std::string as_json(const SystemInfo &system) {
  Json all{{"version", GANGWAY_VERSION}};
  for (const DriverInfo &each : system.drivers)
    all[vendor_name(each.vendor())] = described(each);
  return printed(all);
}

} // namespace gangway::cli
