#include "plugin/optimizer/ir/values.hpp"
#include "plugin/optimizer/openmp/passes.hpp"
#include "plugin/optimizer/openmp/updates.hpp"

#include <algorithm>
#include <bit>
#include <limits>

namespace gangway::optimizer {
namespace {

/// An update that would change nothing is left out, which spares a maximum most of its contention.
void add_swap_loop(Builder &builder, const Instruction &update, BlockId done) {
  Function &function = builder.function;
  const UpdateOperation operation(update);
  const unsigned width = operation.width();
  const std::string bits = untyped(width);
  const Register old = update.outputs.empty() ? function.add_register(width) : update.outputs[0];
  if (update.is_guarded()) {
    const BlockId start = function.add_block();
    builder.current().branch_on(update.guard.reg(), start, done);
    builder.block = start;
  }
  builder.emit("ld.volatile." + bits, {old}, {update.inputs[0]}).offset = update.offset;
  const BlockId retry = function.add_block();
  builder.current().jump_to(retry);
  builder.block = retry;
  const Register wanted = operation.apply(builder, old, update.inputs[1]);
  builder.leave_if(builder.value("setp.eq." + bits, 1, {wanted, old}), done);
  const Register found = builder.value("atom.cas." + bits, width, {update.inputs[0], old, wanted});
  builder.current().code.back().offset = update.offset;
  const Register has_failed = builder.value("setp.ne." + bits, 1, {found, old});
  builder.copy(old, found);
  builder.current().branch_on(has_failed, retry, done);
}

} // namespace

std::string UpdateOperation::native() const {
  if (name() == "and" || name() == "or" || name() == "xor")
    return opcode_;
  // `atom.add.f32` takes subnormal numbers for zero.
  if (type()[0] == 'f')
    return opcode_ == "add.f64" ? opcode_ : "";
  if (name() == "add")
    return "add.u" + std::to_string(width());
  return name() == "min" || name() == "max" ? opcode_ : "";
}

std::string UpdateOperation::combining() const {
  return name() == "land" || name() == "lor" ? opcode_.substr(1) : opcode_;
}

Operand UpdateOperation::identity() const {
  if (type()[0] == 'f') {
    // `min` and `max` give the operand that is a number.
    const double real = name() == "add"   ? -0.0
                        : name() == "mul" ? 1.0
                                          : std::numeric_limits<double>::quiet_NaN();
    return width() == 64 ? integer(std::bit_cast<std::int64_t>(real))
                         : integer(std::bit_cast<std::int32_t>(static_cast<float>(real)));
  }
  const std::int64_t lowest =
      type()[0] == 's' ? sign_extended(std::uint64_t{1} << (width() - 1), width()) : 0;
  if (name() == "max" || name() == "min")
    return integer(name() == "max" ? lowest : ~lowest);
  return integer(name() == "mul" ? 1 : name() == "and" || name() == "land" ? -1 : 0);
}

Register UpdateOperation::apply(Builder &builder, Register old, const Operand &operand) const {
  const auto truth_of = [&](Register value) {
    const Register is_set = builder.value("setp.ne." + untyped(width()), 1, {value, integer(0)});
    return builder.value("selp." + untyped(width()), width(), {integer(1), integer(0), is_set});
  };
  const Register combined =
      builder.value(combining(), width(), {name() == "land" ? truth_of(old) : old, operand});
  return name() == "lor" ? truth_of(combined) : combined;
}

void lower_updates(Function &function) {
  for (BlockId id = 0; id < function.blocks.size(); ++id) {
    std::vector<Instruction> &code = function.blocks[id].code;
    const auto found = std::ranges::find(code, "update", &Instruction::name);
    if (found == code.end())
      continue;
    Instruction update = *found;
    const BlockId rest = function.split(id, found - code.begin() + 1);
    code.pop_back();
    Builder builder{function, id, update.line};
    Builder after{function, function.add_block(), update.line};
    // The lanes that sat it out must see its result.
    if (update.is_guarded())
      synchronize_warp(after);
    after.current().jump_to(rest);
    if (const std::string native = UpdateOperation(update).native(); native.empty()) {
      add_swap_loop(builder, update, after.block);
    } else {
      update.opcode = (update.outputs.empty() ? "red." : "atom.") + native;
      code.push_back(std::move(update));
      builder.current().jump_to(after.block);
    }
  }
}

} // namespace gangway::optimizer
