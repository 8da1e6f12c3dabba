#include "plugin/core/device_report.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace gangway {

std::string summary_of(const Failure &failure,
                       std::string (*describe_kernel)(const std::string &)) {
  if (!failure.suspects.empty()) {
    std::string summary = "one of these failed while they overlapped (`gangway run --plain` runs "
                          "them one at a time):";
    for (const std::string &name : failure.suspects)
      summary += "\n    " + describe_kernel(name);
    return summary;
  }
  if (!failure.kernel.empty())
    return describe_kernel(failure.kernel) +
           (failure.cause == Cause::kernel_fault ? " failed" : " can't be run");
  if (failure.cause == Cause::kernel_fault && failure.step >= Step::load)
    return "the context was lost while no target region was running, perhaps by another library's "
           "kernel";
  switch (failure.step) {
  case Step::load: return "the program's code can't be loaded";
  case Step::allocate: return "memory can't be allocated or freed";
  case Step::copy: return "data can't be copied";
  case Step::launch: return "a kernel can't be run";
  case Step::wait:
  case Step::event: return "queued work failed";
  case Step::close: return "the GPU can't be closed";
  default: return "the GPU can't be opened";
  }
}

std::string demangled(const std::string &name) {
  const std::unique_ptr<char, void (*)(void *)> words(
      name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr)
                             : nullptr,
      std::free);
  return words != nullptr ? words.get() : name;
}

} // namespace gangway
