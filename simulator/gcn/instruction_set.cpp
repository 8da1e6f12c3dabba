#include "simulator/gcn/instruction_set.hpp"

namespace gangway::simulator::gcn {

InstructionSet::InstructionSet() {
  for (const auto define : {define_atomics, define_comparisons, define_control, define_floating,
                            define_integers, define_lane_moves, define_memory, define_scalars})
    define(*this);
}

const InstructionSet &InstructionSet::get() {
  // Never destroyed: kernels run from exit handlers too.
  static const InstructionSet &set = *new InstructionSet;
  return set;
}

void InstructionSet::add(std::string_view name, const Definition &definition, unsigned traits,
                         std::uint32_t constant) {
  Definition &added = definitions_[std::string(name)] = definition;
  added.traits |= traits;
  added.constant = constant;
}

const Definition *InstructionSet::find(const std::string &name) const {
  const auto found = definitions_.find(name);
  return found == definitions_.end() ? nullptr : &found->second;
}

std::vector<std::string> InstructionSet::mnemonics() const {
  std::vector<std::string> names;
  for (const auto &entry : definitions_)
    if (!entry.first.ends_with(" clamp"))
      names.push_back(entry.first);
  return names;
}

} // namespace gangway::simulator::gcn
