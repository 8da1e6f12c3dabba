#include "plugin/runtime/settings.hpp"
#include "simulator/engine/fault_plan.hpp"
#include "simulator/engine/settings.hpp"
#include "tests/fuzz/targets.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

namespace gangway::fuzz {
namespace {

/// Stands in for the process's environment while it lives. `setenv` would keep every value.
class Environment {
public:
  explicit Environment(std::string_view lines) : text_(lines) {
    std::ranges::replace(text_, '\n', '\0');
    for (std::size_t at = 0; at < text_.size(); at += std::string_view(&text_[at]).size() + 1)
      entries_.push_back(&text_[at]);
    entries_.push_back(nullptr);
    earlier_ = std::exchange(environ, entries_.data());
  }
  Environment(const Environment &) = delete;
  Environment &operator=(const Environment &) = delete;
  ~Environment() { environ = earlier_; }

private:
  std::string text_;
  std::vector<char *> entries_;
  char **earlier_;
};

void check_policy(const Overrides &policy) {
  for (const Vendor vendor : {Vendor::cuda, Vendor::hsa})
    for (Failure failure{vendor}; const Code &code : codes(vendor)) {
      failure.code = code.number;
      for (const Step step : {Step::copy, Step::launch, Step::wait})
        promise(policy.find(failure, step).value_or(Verdict::fatal) == Verdict::fatal,
                "no override goes on once the device may hold the only copy of some data");
    }
}

/// How many of the first calls to each function fail.
formats::Parsed<int> count_faults(std::string_view list) {
  constexpr std::string_view calls[] = {"cuInit", "cuMemAlloc_v2", "hsa_init", "hsa_queued_kernel"};
  int faults = 0;
  for (const Vendor vendor : {Vendor::cuda, Vendor::hsa}) {
    const auto plan = simulator::FaultPlan::parse(list, vendor, calls);
    if (!plan)
      return std::unexpected(plan.error());
    for (std::size_t call = 0; call < std::size(calls); ++call) {
      const std::optional<int> code = plan->code_for(call, 1);
      promise(code != 0, "an injected fault is no success");
      faults += code ? 1 : 0;
    }
  }
  return faults;
}

} // namespace

Outcome read_settings(std::string_view input) {
  const Environment environment(input);
  const std::size_t unknown = unknown_variables().size();
  const auto plugin = Settings::from_environment();
  const auto driver = simulator::Settings::from_environment();
  if (!plugin || !driver) {
    const std::string &complaint = !plugin ? plugin.error() : driver.error();
    promise(input.contains(complaint.substr(0, complaint.find(' ')) + '='),
            "a complaint names its variable");
    return std::unexpected(complaint);
  }
  if (input.contains("GANGWAY_POLICY="))
    check_policy(plugin->policy);
  promise(!driver->architectures.cuda.empty() && !driver->architectures.amd.empty() &&
              !driver->prohibited.empty() && driver->threads > 0,
          "every device can be described");
  const formats::Parsed<int> faults = count_faults(driver->faults);
  if (!faults)
    return std::unexpected(faults.error());
  return fmt::format("devices {}, memory {}, pool {}, faults {}, unknown {}, local rank {}",
                     driver->devices, formats::format_size(driver->memory),
                     formats::format_size(plugin->pool_limit.value_or(0)), *faults, unknown,
                     plugin->local_rank.value_or(0));
}

} // namespace gangway::fuzz
