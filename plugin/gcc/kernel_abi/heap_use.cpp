// Each text is one object file, in which GCC marks every function that it defines or calls.
#include "plugin/gcc/kernel_abi/heap_use.hpp"

#include "formats/ptx/scan.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace gangway::gcc {
namespace {

struct Object {
  std::vector<std::string_view> imports;
  bool is_reached = false;
};

bool is_in_libgomp(std::string_view name) {
  constexpr std::array prefixes{"GOMP_", "gomp_", "omp_", "GOACC_", "acc_"};
  return std::ranges::any_of(prefixes,
                             [&](const char *prefix) { return name.starts_with(prefix); });
}

/// True of libgomp's functions whose use of the heap grows with what the program asks.
bool allocates_for_program(std::string_view name) {
  constexpr std::array words{"alloc", "task", "doacross", "reduction"};
  return std::ranges::any_of(words, [&](const char *word) { return name.contains(word); });
}

} // namespace

bool may_use_heap(std::span<const std::string_view> texts) {
  std::vector<Object> objects(texts.size());
  std::map<std::string_view, Object *> definitions;
  std::vector<Object *> open;
  for (std::size_t index = 0; index < texts.size(); ++index) {
    const std::string_view text = texts[index];
    Object &object = objects[index];
    for (const auto &[name, is_defined] : formats::ptx::gcc_global_functions(text)) {
      if (is_defined)
        definitions[name] = &object;
      else
        object.imports.push_back(name);
    }
    if (text.contains("$_omp_fn$"))
      open.push_back(&object);
  }
  if (open.empty())
    return true;
  while (!open.empty()) {
    Object &object = *open.back();
    open.pop_back();
    if (object.is_reached)
      continue;
    object.is_reached = true;
    for (const std::string_view name : object.imports) {
      const bool is_runtime = is_in_libgomp(name);
      if (name == "malloc" || (is_runtime && allocates_for_program(name)))
        return true;
      if (const auto callee = definitions.find(name); !is_runtime && callee != definitions.end())
        open.push_back(callee->second);
    }
  }
  return false;
}

} // namespace gangway::gcc
