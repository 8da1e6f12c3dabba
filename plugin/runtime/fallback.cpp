#include "plugin/runtime/fallback.hpp"

#include "plugin/os/log.hpp"

#include <fmt/format.h>

namespace gangway {
namespace {

std::atomic<const std::string *> first_fallback;

} // namespace

void report_fallback(int number, std::string_view reason, const Failure &failure,
                     const DeviceInfo &device) {
  const std::string report =
      explain(fmt::format("running on the host in place of device {}: {}", number, reason), failure,
              device);
  remember_fallback(report);
  log(failure.verdict == Verdict::absent ? LogLevel::info : LogLevel::warn, report);
}

void remember_fallback(std::string_view report) {
  auto kept = std::make_unique<const std::string>(report);
  if (const std::string *none = nullptr; first_fallback.compare_exchange_strong(none, kept.get()))
    std::ignore = kept.release();
}

const char *fallback_reason() {
  const std::string *reason = first_fallback;
  return reason != nullptr ? reason->c_str() : nullptr;
}

} // namespace gangway
