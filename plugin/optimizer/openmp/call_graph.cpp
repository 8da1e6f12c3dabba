#include "plugin/optimizer/openmp/call_graph.hpp"

#include "formats/ptx/lexer.hpp"
#include "plugin/optimizer/ir/reader.hpp"

namespace gangway::optimizer {

const CallGraph::Node *CallGraph::find(const std::string &name) {
  if (const auto known = nodes_.find(name); known != nodes_.end())
    return &known->second;
  const Symbol *const symbol = program_.find(name);
  if (symbol == nullptr)
    throw formats::ptx::BadCode(name + " is not declared");
  if (!symbol->is_defined)
    return nullptr;
  Node node{read_function(symbol->text)};
  node.frame = frame_of(node.body);
  for_each_instruction(node.body, [&](const Instruction &instruction) {
    if (!instruction.is("call"))
      return;
    if (instruction.inputs[0].kind == Operand::Kind::symbol)
      node.callees.insert(instruction.inputs[0].name);
    else
      node.calls_through_pointer = true;
  });
  return &(nodes_[name] = std::move(node));
}

void redirect_calls(Function &function, const std::map<std::string, std::string> &names) {
  for_each_instruction(function, [&](Instruction &instruction) {
    if (!instruction.is("call"))
      return;
    if (const auto found = names.find(instruction.inputs[0].name); found != names.end())
      instruction.inputs[0].name = found->second;
  });
}

} // namespace gangway::optimizer
