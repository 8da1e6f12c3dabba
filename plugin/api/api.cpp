// The functions of include/gangway/gangway.h.
#pragma GCC visibility push(default)
#include <gangway/gangway.h>
#pragma GCC visibility pop

#include "plugin/policy/policy.hpp"
#include "plugin/runtime/device_report.hpp"
#include "plugin/runtime/enumerate_devices.hpp"
#include "plugin/runtime/offload_device.hpp"

#include <fmt/format.h>

#include <mutex>
#include <set>

namespace gangway {
namespace {

static_assert(GANGWAY_CUDA == static_cast<int>(Vendor::cuda) &&
              GANGWAY_HSA == static_cast<int>(Vendor::hsa) &&
              GANGWAY_NVRTC == static_cast<int>(Vendor::nvrtc) &&
              GANGWAY_NCCL == static_cast<int>(Vendor::nccl));

bool is_vendor(int number) { return number >= 0 && number < std::ssize(all_vendors); }

const Code *known_code(int vendor, int code) {
  return is_vendor(vendor) ? find_code(static_cast<Vendor>(vendor), code) : nullptr;
}

/// Texts that are kept for ever, up to a limit.
class KeptTexts {
public:
  struct Kept {
    const char *text; ///< null if there was no room
    bool is_new;
  };

  Kept keep(const std::string &text) {
    const std::scoped_lock lock(mutex_);
    if (texts_.size() >= 1024 && !texts_.contains(text))
      return {nullptr, false};
    const auto [place, is_new] = texts_.insert(text);
    return {place->c_str(), is_new};
  }

private:
  std::mutex mutex_;
  std::set<std::string> texts_;
};

const char *name_of_unknown(int vendor, int code) noexcept try {
  static KeptTexts *const names = std::make_unique<KeptTexts>().release();
  std::string name = fmt::format("code {} of the unknown vendor {}", code, vendor);
  if (vendor == GANGWAY_HSA)
    name = fmt::format("unknown hsa code {:#x}", static_cast<unsigned>(code));
  else if (is_vendor(vendor))
    name = fmt::format("unknown {} code {}", vendor_name(static_cast<Vendor>(vendor)), code);
  const char *kept = names->keep(name).text;
  return kept != nullptr ? kept : "unknown code";
} catch (const std::bad_alloc &) {
  return "unknown code";
}

bool gpu_in_machine(Vendor vendor) {
  return (vendor == Vendor::cuda || vendor == Vendor::hsa) &&
         make_driver(vendor)->probe().has_visible_gpu();
}

int check(Vendor vendor, int code, std::string_view what) {
  const Failure failure = Failure::from_code(vendor, code, what);
  if (failure.cause == Cause::in_progress)
    return GANGWAY_POLL;
  // Looking for a GPU reads many files, and a program may poll with a code that is no error.
  const bool is_error = failure.cause != Cause::not_an_error;
  const Verdict verdict =
      decide_programs_call(failure,
                           {.host_can_take_over = !has_open_device(vendor),
                            .gpu_in_machine = is_error && gpu_in_machine(vendor)},
                           process_settings(ExitMode::with_handlers).policy);
  if (verdict == Verdict::proceed)
    return GANGWAY_PROCEED;
  if (verdict == Verdict::fatal)
    fatal_exit(ExitMode::with_handlers, explain("a call of the program's own failed", failure));
  static KeptTexts *const reported = std::make_unique<KeptTexts>().release();
  if (reported->keep(cause_of(failure)).is_new)
    log(verdict == Verdict::absent ? LogLevel::info : LogLevel::warn,
        explain("the program must do without a call of its own", failure));
  return GANGWAY_FALLBACK;
}

} // namespace
} // namespace gangway

using namespace gangway;

const char *gangway_code_name(int vendor, int code) {
  const Code *known = known_code(vendor, code);
  return known != nullptr ? known->name : name_of_unknown(vendor, code);
}

const char *gangway_code_text(int vendor, int code) {
  const Code *known = known_code(vendor, code);
  return known != nullptr ? known->meaning : name_of_unknown(vendor, code);
}

const char *gangway_code_cure(int vendor, int code) {
  if (const Code *known = known_code(vendor, code))
    return known->cure;
  return is_vendor(vendor) ? "look the number up in the vendor's documentation"
                           : "pass GANGWAY_CUDA, GANGWAY_HSA, GANGWAY_NVRTC or GANGWAY_NCCL";
}

int gangway_check(int vendor, int code, const char *what) try {
  if (!is_vendor(vendor))
    fatal_exit(ExitMode::with_handlers,
               explain("gangway_check was called wrongly",
                       Failure::found(Cause::defect, fmt::format("there is no vendor {}", vendor),
                                      gangway_code_cure(vendor, code))));
  if (code == 0)
    return GANGWAY_PROCEED;
  const std::string_view call = formats::trim(what != nullptr ? what : "");
  return check(static_cast<Vendor>(vendor), code, call.empty() ? "the call" : call);
} catch (const std::bad_alloc &) {
  fatal_exit(ExitMode::with_handlers, out_of_host_memory);
}

const char *gangway_fallback_reason(void) {
  const char *reason = fallback_reason();
  return reason != nullptr ? reason : "";
}

void gangway_trim(void) try {
  if (const Result<> trimmed = trim_open_devices(); !trimmed)
    fatal_exit(ExitMode::with_handlers,
               explain("gangway_trim can't give memory back", trimmed.error()));
} catch (const std::bad_alloc &) {
  fatal_exit(ExitMode::with_handlers, out_of_host_memory);
}
