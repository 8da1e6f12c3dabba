/// Where a function's registers are set, used and live. Each value describes the function as it was
/// when the value was made, and is used by one thread.
#pragma once

#include "plugin/optimizer/ir/control_flow.hpp"

#include <functional>

namespace gangway::optimizer {

/// One flag for each register.
class RegisterSet {
public:
  explicit RegisterSet(const Function &function) : flags_(function.widths.size()) {}

  bool contains(const Operand &operand) const {
    return operand.is_register() && operand.reg() < flags_.size() && flags_[operand.reg()];
  }
  /// False if it was there already.
  bool insert(Register added) { return !flags_[added] && (flags_[added] = true); }

private:
  std::vector<bool> flags_;
};

/// A load, store or atomic operation, and its bytes as offsets from some address.
struct Access {
  Instruction *instruction;
  std::uint64_t start;
  std::uint64_t end;
};

/// The definitions and uses of a function in SSA form. It points into the function's blocks.
class DataFlow {
public:
  struct Site {
    Instruction *instruction = nullptr;
    BlockId block = no_block;
  };

  explicit DataFlow(Function &function);

  /// Null for a constant, and for a register that nothing sets.
  Instruction *definition(const Operand &operand) const {
    return operand.is_register() ? definitions_[operand.reg()].instruction : nullptr;
  }
  /// The same, but null unless its opcode begins so.
  Instruction *definition(const Operand &operand, std::string_view opcode) const;
  /// `no_block` where there is no definition.
  BlockId block_of(const Operand &operand) const {
    return operand.is_register() ? definitions_[operand.reg()].block : no_block;
  }
  /// One for each time that the register is an operand.
  const std::vector<Site> &uses(Register used) const { return uses_[used]; }
  /// What a `mov` has put in the register, or else the operand itself.
  const Operand &source(const Operand &operand) const;
  bool is_integer(const Operand &operand, std::int64_t value) const {
    return source(operand) == integer(value);
  }

  /// Whether an instruction's outputs count as following from this operand of it.
  using Passes = std::function<bool(const Site &, const Operand &)>;
  /// The seeds, and the registers that follow from them.
  RegisterSet dependents(std::vector<Register> seeds, const Passes &passes) const;
  /// Empty if the address is used for anything but accesses at constant offsets.
  std::optional<std::vector<Access>> accesses_through(Register start_of_block) const;

private:
  const Function &function_;
  std::vector<Site> definitions_;
  std::vector<std::vector<Site>> uses_;
};

/// For each block, the registers among `wanted` that are live at its start. The function has no
/// phis.
std::vector<std::vector<Register>> live_in(const Function &function, const ControlFlow &flow,
                                           const RegisterSet &wanted);

/// Makes every use of a register that is a key a use of its value.
void replace_uses(Function &function, const std::map<Register, Operand> &replacements);

} // namespace gangway::optimizer
