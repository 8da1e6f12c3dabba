#pragma once

#include "plugin/optimizer/ir/function.hpp"

namespace gangway::optimizer {

/// The operation of an `update`, such as `max.f64`. Two updates by it are as good as one by their
/// operands combined, but for the rounding of floating-point sums and products. Besides PTX's own
/// there are C's: `land` gives `(old != 0) & operand`, and `lor` gives `(old | operand) != 0`.
class UpdateOperation {
public:
  explicit UpdateOperation(const Instruction &update)
      : opcode_(update.opcode.substr(update.opcode.find('.') + 1)) {}

  unsigned width() const { return width_of_type(type()); }
  /// What follows `atom.` in the instruction that does it. Empty if there is none.
  std::string native() const;
  /// The opcode that makes one operand of two.
  std::string combining() const;
  /// The operand that adds nothing to another.
  Operand identity() const;
  /// Gives the register with the new value.
  Register apply(Builder &builder, Register old, const Operand &operand) const;

private:
  std::string_view name() const { return std::string_view(opcode_).substr(0, opcode_.find('.')); }
  std::string_view type() const { return std::string_view(opcode_).substr(opcode_.rfind('.') + 1); }

  std::string opcode_;
};

inline void synchronize_warp(Builder &builder) { builder.emit("bar.warp.sync", {}, {integer(-1)}); }

} // namespace gangway::optimizer
