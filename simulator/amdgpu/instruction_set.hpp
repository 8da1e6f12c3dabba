#pragma once

#include "simulator/amdgpu/definition.hpp"

#include <map>
#include <span>
#include <string>

namespace gangway::simulator::amdgpu {

/// The definitions by mnemonic. An integer instruction that saturates has a second one, whose name
/// ends in ` clamp`. instructions/ fills the one set, which is then immutable.
class InstructionSet {
public:
  using FollowIndexing = void(Translation &translation, bool &is_indexing);
  using ChooseSteps = void(std::span<Instruction> block);

  InstructionSet(FollowIndexing &follow, ChooseSteps &choose)
      : follow_indexing(follow), choose_steps(choose) {}

  void add(std::string_view name, const Definition &definition, unsigned traits = 0,
           std::uint32_t constant = 0) {
    Definition &added = definitions_[std::string(name)] = definition;
    added.traits |= traits;
    added.constant = constant;
  }
  /// Returns null for an unknown mnemonic.
  const Definition *find(const std::string &name) const {
    const auto found = definitions_.find(name);
    return found == definitions_.end() ? nullptr : &found->second;
  }
  /// The names are spelt as LLVM prints them, less the encoding: `_e32`, `_e64`, `_sdwa` or `_dpp`.
  const std::map<std::string, Definition> &definitions() const { return definitions_; }

  /// Between s_set_gpr_idx_on and s_set_gpr_idx_off, M0 is added to the numbers of vector
  /// registers. Compilers put only moves there, and no branch, so this follows the mode while a
  /// block is decoded, at no cost to other code. Anything else there throws Unsupported.
  FollowIndexing &follow_indexing;
  /// Gives each instruction of a block the quickest `step` that its operands and neighbours allow.
  ChooseSteps &choose_steps;

private:
  std::map<std::string, Definition> definitions_;
};

} // namespace gangway::simulator::amdgpu
