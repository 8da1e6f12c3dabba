#include "plugin/optimizer/passes/passes.hpp"

#include <algorithm>

namespace gangway::optimizer {

void cap_registers(Program &program, std::span<const std::string> kernels) {
  // A function that other texts could call would keep its own number of registers.
  for (auto &[name, symbol] : program.symbols)
    if (symbol.kind == Symbol::Kind::function && symbol.is_defined)
      symbol.text.erase(0, symbol.text.find(".func"));
  // So does one that is called through a pointer, and NVIDIA's compiler refuses a kernel with a
  // lower limit than any function that it may call.
  for (const std::string &name : kernels) {
    const bool has_pointer_call =
        std::ranges::any_of(program.reached_from({&name, 1}), [&](const std::string &each) {
          return program.find(each)->text.contains(".callprototype");
        });
    if (Symbol &kernel = program.symbols[name];
        !has_pointer_call && !kernel.header().contains(".maxnreg"))
      kernel.text.insert(kernel.header().size(), ".maxnreg " + std::to_string(register_cap) + "\n");
  }
}

} // namespace gangway::optimizer
