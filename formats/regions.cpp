#include "formats/regions.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace gangway::formats {
namespace {

/// gfortran has `__MODULE_MOD_NAME`. Flang has `_Q` and then each scope, after a capital letter.
std::string function_in_words(const std::string &name) {
  if (name == "MAIN__" || name == "_QQmain")
    return "the main program";
  if (const std::size_t at = name.find("_MOD_", 2); name.starts_with("__") && at != name.npos)
    return name.substr(2, at - 2) + "::" + name.substr(at + 5);
  if (!name.starts_with("_QM") && !name.starts_with("_QP") && !name.starts_with("_QF"))
    return demangled(name);
  std::string words;
  for (const char letter : name.substr(3))
    if (letter < 'A' || letter > 'Z')
      words += letter;
    else if (!words.empty())
      words += "::";
  return words;
}

} // namespace

std::string demangled(const std::string &name) {
  const std::unique_ptr<char, void (*)(void *)> words(
      name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr)
                             : nullptr,
      std::free);
  return words != nullptr ? words.get() : name;
}

std::optional<RegionName> RegionName::of(const std::string &kernel) {
  // `FUNCTION$_omp_fn$N`, with dots for AMD.
  constexpr std::string_view outlined = "$_omp_fn$";
  if (const std::size_t at = std::min(kernel.find(outlined), kernel.find("._omp_fn."));
      at != std::string::npos)
    return RegionName{function_in_words(kernel.substr(0, at)), true,
                      kernel.substr(at + outlined.size())};
  // `__omp_offloading_DEVICE_FILE_FUNCTION_lLINE`.
  constexpr std::string_view stem = "__omp_offloading_";
  const std::size_t line = kernel.rfind("_l");
  const std::size_t file = kernel.find('_', stem.size()) + 1;
  const std::size_t function = file != 0 ? kernel.find('_', file) + 1 : 0;
  if (!kernel.starts_with(stem) || line == std::string::npos || function == 0 || function >= line)
    return std::nullopt;
  return RegionName{function_in_words(kernel.substr(function, line - function)), false,
                    kernel.substr(line + 2)};
}

std::string readable_name(const std::string &kernel) {
  const std::optional<RegionName> name = RegionName::of(kernel);
  return name ? name->function + (name->is_from_gcc ? " (region " : " (line ") + name->number + ")"
              : kernel;
}

} // namespace gangway::formats
