#include "plugin/status/explain.hpp"

#include "formats/values.hpp"

#include <fmt/format.h>

namespace gangway {

std::string cause_of(const Failure &failure) {
  if (!failure.code)
    return failure.what;
  const Code *code = find_code(failure.vendor, *failure.code);
  const std::string number = failure.vendor == Vendor::hsa ? fmt::format("{:#x}", *failure.code)
                                                           : std::to_string(*failure.code);
  const std::string_view verb = failure.step == Step::event ? "got" : "returned";
  if (code == nullptr)
    return fmt::format("{} {} {}, a code that this Gangway does not know", failure.what, verb,
                       number);
  return fmt::format("{} {} {} ({}): {}", failure.what, verb, code->name, number, code->meaning);
}

std::string cure_for(const Failure &failure) {
  // The image's architecture has been checked by now, so a rebuild is only the second guess.
  if (!failure.cure.empty() && failure.is(Vendor::cuda, "INVALID_PTX"))
    return "where the software device says that it lacks something, run the program on a GPU"
           "\n         otherwise " +
           failure.cure;
  if (!failure.cure.empty())
    return failure.cure;
  const Code *code = failure.code ? find_code(failure.vendor, *failure.code) : nullptr;
  if (code == nullptr)
    return "look the number up in the vendor's documentation for this version of the driver";
  return *code->cure != '\0' ? code->cure
                             : "the call should not answer so: report it to the driver's maker";
}

std::string explain(std::string_view headline, const Failure &failure) {
  std::string message = fmt::format("{}\n  cause: {}", headline, cause_of(failure));
  for (const std::string_view line : formats::split(failure.detail, '\n'))
    if (!line.empty())
      message += fmt::format("\n         {}", line);
  return message + "\n  cure:  " + cure_for(failure);
}

std::string gpu_line(Vendor vendor, int ordinal, std::string_view pci_address) {
  return pci_address.empty()
             ? ""
             : fmt::format("\n  gpu:   {} GPU {} at {}", maker_of(vendor), ordinal, pci_address);
}

} // namespace gangway
