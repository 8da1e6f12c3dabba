#include "simulator/ptx/linker.hpp"

#include "simulator/ptx/builtins.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_set>

namespace gangway::simulator::ptx {
namespace {

Linkage linkage_of(const Definition &definition) {
  return definition.variable != nullptr ? definition.variable->linkage
                                        : definition.function->linkage;
}

using NameSet = std::unordered_set<std::string_view>;

/// A declaration that nothing uses needs no definition.
void refuse_uses(const Module &module, const NameSet &undefined) {
  const auto check = [&](std::string_view name) {
    if (undefined.contains(name))
      throw BadCode(fmt::format("undefined reference to '{}'", name));
  };
  for (const FunctionSource &function : module.functions)
    for (Lexer lexer(function.body); !lexer.at(Token::Kind::end);)
      if (const Token token = lexer.take(); token.kind == Token::Kind::name)
        check(token.text);
  for (const Variable &variable : module.variables)
    for (const Relocation &relocation : variable.relocations)
      check(relocation.symbol);
}

bool prototypes_agree(const FunctionSource &declared, const FunctionSource &defined) {
  const auto same_sizes = [](const std::vector<Variable> &one, const std::vector<Variable> &other) {
    return std::ranges::equal(one, other, {}, &Variable::size, &Variable::size);
  };
  return same_sizes(declared.parameters, defined.parameters) &&
         same_sizes(declared.results, defined.results);
}

/// A declaration that no code uses, or only a table, may say what it likes.
void refuse_calls(const Module &module, const NameSet &misdeclared) {
  for (const FunctionSource &function : module.functions)
    for (const std::string_view name : function.mentions)
      if (misdeclared.contains(name))
        throw BadCode(fmt::format("the prototype of '{}' that {} uses differs from its definition",
                                  name, function.name));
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
  for (std::size_t index = 0; index < modules_.size(); ++index)
    check_declarations(index);
  for (const Names &names : internal_)
    any_internal_.insert(names.begin(), names.end());
}

void Linked::define(std::string_view name, Linkage linkage, Definition definition) {
  if (definition.variable != nullptr && !definition.variable->function.empty()) {
    const std::string_view function = definition.variable->function;
    if (!in_functions_.emplace(std::pair(function.data(), name), definitions_.size()).second)
      throw BadCode(fmt::format("'{}' is defined twice in {}", name, function));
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
  std::set<std::pair<std::string_view, Linkage>> done;
  for (const FunctionSource &function : modules_[module]->functions) {
    const auto alias = aliases.find(function.name);
    if (alias == aliases.end() || !done.emplace(function.name, function.linkage).second)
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

/// Defines those that the driver supplies: dynamic shared memory, and its own functions.
void Linked::check_declarations(std::size_t module) {
  const Module &user = *modules_[module];
  NameSet undefined;
  NameSet misdeclared;
  for (const Variable &variable : user.variables) {
    if (variable.linkage != Linkage::external || resolve(module, {}, variable.name))
      continue;
    if (variable.space == Space::shared && variable.size == 0)
      define(variable.name, variable.linkage, {module, &variable, nullptr});
    else
      undefined.insert(variable.name);
  }
  for (const FunctionSource &function : user.functions) {
    if (!function.body.empty())
      continue;
    if (const std::optional<std::size_t> index = resolve(module, {}, function.name)) {
      const FunctionSource *defined = definitions_[*index].function;
      if (defined != nullptr && !defined->body.empty() && !prototypes_agree(function, *defined))
        misdeclared.insert(function.name);
    } else if (find_builtin(function.name) != nullptr) {
      define(function.name, function.linkage, {module, nullptr, &function});
    } else {
      undefined.insert(function.name);
    }
  }
  if (!undefined.empty())
    refuse_uses(user, undefined);
  if (!misdeclared.empty())
    refuse_calls(user, misdeclared);
}

std::optional<std::size_t> Linked::resolve(std::size_t module, std::string_view function,
                                           std::string_view name) const {
  if (const auto found = in_functions_.find({function.data(), name}); found != in_functions_.end())
    return found->second;
  for (const Names *names : {&internal_[module], &exported_})
    if (const auto found = names->find(name); found != names->end())
      return found->second;
  return std::nullopt;
}

std::optional<std::size_t> Linked::find(std::string_view name) const {
  for (const Names *names : {&exported_, &any_internal_})
    if (const auto found = names->find(name); found != names->end())
      return found->second;
  return std::nullopt;
}

} // namespace gangway::simulator::ptx
