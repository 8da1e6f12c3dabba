#pragma once

#include "plugin/optimizer/ir/data_flow.hpp"
#include "plugin/optimizer/ir/values.hpp"

#include <tuple>

namespace gangway::optimizer {

/// Finds the values of a function's registers from the instructions that it is shown. It folds
/// only integers and predicates, so no floating-point result changes. Used by one thread.
class Folder {
public:
  /// The function is in SSA form.
  explicit Folder(const Function &function);

  /// Not for a phi.
  void evaluate(const Instruction &instruction);
  void set(Register output, Value value) { known_[output] = value; }
  /// Goes back to knowing nothing of any register.
  void forget();

  /// The value that nothing but this register is known to have.
  Value own_value(Register each);
  /// `width` is for a literal.
  Value value_of(const Operand &operand, unsigned width);
  /// Empty unless it is a register that holds a constant.
  std::optional<std::uint64_t> bits_of(const Operand &operand) const;

private:
  /// An instruction on integers that all have one width.
  struct Operation {
    std::string_view name;
    unsigned width;
    bool is_signed;
    Value left;
    Value right;
  };

  std::optional<Value> fold(const Instruction &instruction);
  std::optional<Value> fold_conversion(const Instruction &instruction);
  std::optional<Value> fold_arithmetic(const Operation &operation);
  std::optional<Value> fold_comparison(const Operation &operation, bool is_assumed);
  std::optional<bool> is_less(const Operation &operation) const;

  const Function &function_;
  RegisterSet defined_;
  Values values_;
  std::vector<std::optional<Value>> known_;
  std::vector<std::optional<Value>> own_;
  /// What `assume` has said: by signedness and two values, whether the first is less.
  std::map<std::tuple<bool, Value, Value>, bool> orders_;
};

} // namespace gangway::optimizer
