#include "plugin/optimizer/passes/passes.hpp"

namespace gangway::optimizer {

void prune(Program &program, std::span<const std::string> kept) {
  std::vector<std::string> roots(kept.begin(), kept.end());
  for (const auto &[name, symbol] : program.symbols)
    if (symbol.kind == Symbol::Kind::kernel && symbol.is_defined)
      roots.push_back(name);
  const Names reached = program.reached_from(roots);
  std::erase_if(program.symbols, [&](const auto &entry) { return !reached.contains(entry.first); });
}

} // namespace gangway::optimizer
