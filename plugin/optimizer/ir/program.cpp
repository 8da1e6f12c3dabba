#include "plugin/optimizer/ir/program.hpp"

#include "formats/ptx/lexer.hpp"
#include "plugin/optimizer/ir/writer.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace gangway::optimizer {
namespace {

/// PTX has no declaration of a variable that the same text defines, so each must follow those that
/// its initial value names.
std::string variables_in_order(const Program &program) {
  std::map<std::string_view, std::size_t> unmet;
  std::multimap<std::string_view, std::string_view> users;
  std::vector<std::string_view> ready;
  for (const auto &[name, symbol] : program.symbols) {
    if (symbol.kind != Symbol::Kind::variable)
      continue;
    for (const std::string &reference : symbol.references)
      if (const Symbol *const named = program.find(reference);
          named != nullptr && named != &symbol && named->kind == Symbol::Kind::variable) {
        ++unmet[name];
        users.emplace(reference, name);
      }
    if (unmet[name] == 0)
      ready.emplace_back(name);
  }
  std::string text;
  for (std::size_t index = 0; index < ready.size(); ++index) {
    text.append(program.find(ready[index])->text).append("\n");
    for (auto [user, end] = users.equal_range(ready[index]); user != end; ++user)
      if (--unmet[user->second] == 0)
        ready.push_back(user->second);
  }
  if (ready.size() != unmet.size())
    throw formats::ptx::BadCode("the initial values of some variables name each other");
  return text;
}

} // namespace

Names references_of(const Function &function) {
  Names names;
  for_each_instruction(function, [&](const Instruction &instruction) {
    for (const Operand &input : instruction.inputs)
      if (input.kind == Operand::Kind::symbol)
        names.insert(input.name);
  });
  return names;
}

const Symbol *Program::find(std::string_view name) const {
  const auto found = symbols.find(name);
  return found != symbols.end() ? &found->second : nullptr;
}

void Program::add(const Function &function) {
  symbols[function.name] = {Symbol::Kind::function, true, write_function(function),
                            references_of(function)};
}

Names Program::reached_from(std::span<const std::string> roots) const {
  Names reached;
  for (std::vector<std::string_view> open(roots.begin(), roots.end()); !open.empty();) {
    const std::string_view name = open.back();
    open.pop_back();
    if (const Symbol *const symbol = find(name); symbol != nullptr && reached.emplace(name).second)
      open.insert(open.end(), symbol->references.begin(), symbol->references.end());
  }
  return reached;
}

std::string Program::text() const {
  std::string text = fmt::format(".version {}.{}\n.target sm_{}\n.address_size 64\n", version / 10,
                                 version % 10, target);
  for (std::size_t index = 0; index < files.size(); ++index)
    text += fmt::format(".file {} {}\n", index + 1, files[index]);
  std::set<std::string_view> named;
  for (const auto &[name, symbol] : symbols)
    named.insert(symbol.references.begin(), symbol.references.end());
  for (const auto &[name, symbol] : symbols) {
    if (symbol.kind == Symbol::Kind::variable || !named.contains(name))
      continue;
    // A kernel's limits follow its parameters, and belong to its definition.
    const std::string_view header =
        symbol.kind == Symbol::Kind::kernel && symbol.header().contains(')')
            ? symbol.header().substr(0, symbol.text.find(')') + 1)
            : symbol.header();
    text.append(symbol.is_defined ? header.substr(0, header.find_last_not_of(" \t\r\n") + 1)
                                  : symbol.text)
        .append(symbol.is_defined ? ";\n" : "\n");
  }
  text += variables_in_order(*this);
  for (const auto &[name, symbol] : symbols)
    if (symbol.kind != Symbol::Kind::variable && symbol.is_defined)
      text.append(symbol.text).append("\n");
  return text;
}

} // namespace gangway::optimizer
