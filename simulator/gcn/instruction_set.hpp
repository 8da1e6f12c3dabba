#pragma once

#include "simulator/gcn/definition.hpp"

#include <map>
#include <string>
#include <vector>

namespace gangway::simulator::gcn {

/// The definitions by mnemonic. An integer instruction that saturates has a second one, whose name
/// ends in ` clamp`.
class InstructionSet {
public:
  static const InstructionSet &get();

  void add(std::string_view name, const Definition &definition, unsigned traits = 0,
           std::uint32_t constant = 0);
  /// Null if there is none.
  const Definition *find(const std::string &name) const;
  std::vector<std::string> mnemonics() const;

private:
  InstructionSet();

  std::map<std::string, Definition> definitions_;
};

/// Sorted, and spelt as LLVM prints them, less the suffix of the encoding: `_e32`, `_e64`, `_sdwa`
/// or `_dpp`.
inline std::vector<std::string> implemented_mnemonics() {
  return InstructionSet::get().mnemonics();
}

// The families of instructions, defined in instructions/.
void define_atomics(InstructionSet &set);
void define_comparisons(InstructionSet &set);
void define_control(InstructionSet &set);
void define_floating(InstructionSet &set);
void define_integers(InstructionSet &set);
void define_lane_moves(InstructionSet &set);
void define_memory(InstructionSet &set);
void define_scalars(InstructionSet &set);

} // namespace gangway::simulator::gcn
