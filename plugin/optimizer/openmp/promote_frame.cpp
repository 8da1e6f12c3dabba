#include "plugin/optimizer/ir/data_flow.hpp"
#include "plugin/optimizer/openmp/passes.hpp"

#include <algorithm>

namespace gangway::optimizer {
namespace {

bool moves_one_register(const Function &function, const Access &access) {
  const Instruction &each = *access.instruction;
  const Operand value = each.is("ld") ? each.outputs[0] : each.inputs.back();
  return (each.effect == Effect::reads || each.is("st")) && !each.is_guarded() &&
         each.outputs.size() + each.inputs.size() == 2 && value.is_register() &&
         function.widths[value.reg()] == 8 * (access.end - access.start);
}

} // namespace

void promote_frame(Function &function) {
  const DataFlow data(function);
  std::vector<Register> starts;
  for_each_instruction(function, [&](const Instruction &each) {
    if (each.opcode == "cvta.local.u64")
      starts.push_back(each.outputs[0]);
  });
  auto accesses = starts.size() == 1 ? data.accesses_through(starts[0]) : std::nullopt;
  if (!accesses)
    return;
  std::ranges::sort(*accesses, {}, &Access::start);
  for (auto first = accesses->begin(); first != accesses->end();) {
    // The accesses that overlap, which make a variable if they are all alike.
    auto last = first;
    bool is_variable = true;
    for (std::uint64_t end = first->end;
         last != accesses->end() && (last == first || last->start < end); ++last) {
      end = std::max(end, last->end);
      is_variable &= last->start == first->start && last->end == first->end &&
                     moves_one_register(function, *last);
    }
    const auto width = static_cast<unsigned>(8 * (first->end - first->start));
    const Register variable = is_variable ? function.add_register(width) : 0;
    for (; first != last; ++first)
      if (Instruction &each = *first->instruction; is_variable)
        each = {.opcode = "mov." + untyped(width),
                .outputs = each.is("ld") ? each.outputs : std::vector{variable},
                .inputs = {each.is("ld") ? variable : each.inputs.back()},
                .line = each.line};
  }
  remove_phis(function);
  to_ssa(function);
}

} // namespace gangway::optimizer
