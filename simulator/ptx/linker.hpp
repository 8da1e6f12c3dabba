#pragma once

#include "simulator/ptx/module.hpp"

#include <unordered_map>

namespace gangway::simulator::ptx {

/// The definition that a name stands for. Exactly one of `variable` and `function` is set; a
/// function with no body is one that the driver supplies.
struct Definition {
  std::size_t module = 0;
  const Variable *variable = nullptr;
  const FunctionSource *function = nullptr;
};

/// Resolves the names of several modules. Holds the modules; immutable once built.
class Linked {
public:
  /// Throws BadCode for a name that is defined twice, or used and never defined.
  explicit Linked(Modules modules);

  const Modules &modules() const { return modules_; }
  const std::vector<Definition> &definitions() const { return definitions_; }

  /// An index into `definitions`, for a name as `function` in `module` sees it. A function is told
  /// by where its name lies in the text, so that a long one costs no more.
  std::optional<std::size_t> resolve(std::size_t module, std::string_view function,
                                     std::string_view name) const;
  /// Finds a name as the host sees it: exported names first, then any module's own.
  std::optional<std::size_t> find(std::string_view name) const;

private:
  using Names = std::unordered_map<std::string_view, std::size_t>;

  void define(std::string_view name, Linkage linkage, Definition definition);
  void define_aliases(std::size_t module);
  void check_declarations(std::size_t module);

  Modules modules_;
  std::vector<Definition> definitions_;
  Names exported_;
  std::vector<Names> internal_;
  /// Each internal name, as the first module that has it defines it.
  Names any_internal_;
  std::map<std::pair<const char *, std::string_view>, std::size_t> in_functions_;
};

} // namespace gangway::simulator::ptx
