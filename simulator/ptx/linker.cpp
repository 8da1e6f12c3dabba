#include "simulator/ptx/linker.hpp"

#include "simulator/ptx/builtins.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gangway::simulator::ptx {
namespace {

Linkage linkage_of(const Definition &definition) {
  return definition.variable != nullptr ? definition.variable->linkage
                                        : definition.function->linkage;
}

bool mentions(std::string_view body, std::string_view name) {
  if (!body.contains(name))
    return false;
  for (Lexer lexer(body); !lexer.at(Token::Kind::end);)
    if (lexer.take().text == name)
      return true;
  return false;
}

bool uses(const Module &module, std::string_view name) {
  return std::ranges::any_of(module.functions,
                             [&](const auto &function) { return mentions(function.body, name); }) ||
         std::ranges::any_of(module.variables, [&](const Variable &variable) {
           return std::ranges::count(variable.relocations, name, &Relocation::symbol) != 0;
         });
}

/// A declaration that no code uses, or only a table, may say what it likes.
void check_prototype(const Module &user, const FunctionSource &declared,
                     const FunctionSource &defined) {
  const auto same_sizes = [](const std::vector<Variable> &one, const std::vector<Variable> &other) {
    return std::ranges::equal(one, other, {}, &Variable::size, &Variable::size);
  };
  if (same_sizes(declared.parameters, defined.parameters) &&
      same_sizes(declared.results, defined.results))
    return;
  for (const FunctionSource &function : user.functions)
    if (std::ranges::count(function.mentions, declared.name) != 0)
      throw BadCode(fmt::format("the prototype of '{}' that {} uses differs from its definition",
                                declared.name, function.name));
}

} // namespace

Linked::Linked(Modules modules) : modules_(std::move(modules)), internal_(modules_.size()) {
  for (std::size_t index = 0; index < modules_.size(); ++index) {
    for (const Variable &variable : modules_[index]->variables)
      if (variable.linkage != Linkage::external)
        define(variable.name, variable.linkage, {index, &variable, nullptr});
    for (const FunctionSource &function : modules_[index]->functions)
      if (!function.body.empty())
        define(function.name, function.linkage, {index, nullptr, &function});
  }
  for (std::size_t index = 0; index < modules_.size(); ++index)
    define_aliases(index);
  for (std::size_t index = 0; index < modules_.size(); ++index) {
    for (const Variable &variable : modules_[index]->variables)
      if (variable.linkage == Linkage::external)
        require(variable.name, variable.linkage, {index, &variable, nullptr});
    for (const FunctionSource &function : modules_[index]->functions)
      if (function.body.empty())
        require(function.name, function.linkage, {index, nullptr, &function});
  }
}

void Linked::define(std::string_view name, Linkage linkage, Definition definition) {
  if (definition.variable != nullptr && !definition.variable->function.empty()) {
    const std::tuple key{definition.module, definition.variable->function, name};
    if (!in_functions_.emplace(key, definitions_.size()).second)
      throw BadCode(fmt::format("'{}' is defined twice in {}", name, std::get<1>(key)));
    definitions_.push_back(definition);
    return;
  }
  Names &names = linkage == Linkage::internal ? internal_[definition.module] : exported_;
  const auto [entry, is_new] = names.emplace(name, definitions_.size());
  if (is_new) {
    definitions_.push_back(definition);
    return;
  }
  Definition &known = definitions_[entry->second];
  const Linkage known_linkage = linkage_of(known);
  if (linkage == known_linkage && linkage != Linkage::weak && linkage != Linkage::common)
    throw BadCode(fmt::format("'{}' is defined twice", name));
  const bool is_larger_common = linkage == Linkage::common && known_linkage == Linkage::common &&
                                definition.variable != nullptr && known.variable != nullptr &&
                                definition.variable->size > known.variable->size;
  if (linkage > known_linkage || is_larger_common)
    known = definition;
}

void Linked::define_aliases(std::size_t module) {
  const auto &aliases = modules_[module]->aliases;
  for (const FunctionSource &function : modules_[module]->functions) {
    const auto alias = aliases.find(function.name);
    if (alias == aliases.end())
      continue;
    const std::optional<std::size_t> target = resolve(module, {}, alias->second);
    if (!target || definitions_[*target].function == nullptr)
      throw BadCode(fmt::format("undefined reference to '{}'", alias->second));
    Names &names = function.linkage == Linkage::internal ? internal_[module] : exported_;
    if (function.linkage == Linkage::weak)
      names.emplace(function.name, *target);
    else
      names[function.name] = *target;
  }
}

void Linked::require(std::string_view name, Linkage linkage, Definition declaration) {
  if (const std::optional<std::size_t> index = resolve(declaration.module, {}, name)) {
    const FunctionSource *defined = definitions_[*index].function;
    if (declaration.function != nullptr && defined != nullptr && !defined->body.empty())
      check_prototype(*modules_[declaration.module], *declaration.function, *defined);
    return;
  }
  const bool is_dynamic_shared = declaration.variable != nullptr &&
                                 declaration.variable->space == Space::shared &&
                                 declaration.variable->size == 0;
  if (is_dynamic_shared || (declaration.function != nullptr && find_builtin(name) != nullptr))
    define(name, linkage, declaration);
  else if (uses(*modules_[declaration.module], name))
    throw BadCode(fmt::format("undefined reference to '{}'", name));
}

std::optional<std::size_t> Linked::resolve(std::size_t module, std::string_view function,
                                           std::string_view name) const {
  if (const auto found = in_functions_.find({module, function, name}); found != in_functions_.end())
    return found->second;
  for (const Names *names : {&internal_[module], &exported_})
    if (const auto found = names->find(name); found != names->end())
      return found->second;
  return std::nullopt;
}

std::optional<std::size_t> Linked::find(std::string_view name) const {
  if (const auto found = exported_.find(name); found != exported_.end())
    return found->second;
  for (const Names &names : internal_)
    if (const auto found = names.find(name); found != names.end())
      return found->second;
  return std::nullopt;
}

} // namespace gangway::simulator::ptx
