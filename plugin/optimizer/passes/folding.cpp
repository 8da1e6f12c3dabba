#include "plugin/optimizer/passes/folding.hpp"

#include <algorithm>

namespace gangway::optimizer {
namespace {

bool is_integer_type(std::string_view type) { return width_of_type(type) != 0 && type[0] != 'f'; }

/// `mul.lo` for `mul.lo.u32`.
std::string_view without_type(const Instruction &instruction) {
  return std::string_view(instruction.opcode).substr(0, instruction.opcode.rfind('.'));
}

std::optional<std::uint64_t> on_constants(std::string_view name, unsigned width, bool is_signed,
                                          std::uint64_t left, std::uint64_t right) {
  const bool is_less =
      is_signed ? sign_extended(left, width) < sign_extended(right, width) : left < right;
  const bool has_negative = is_signed && (sign_extended(left | right, width) < 0);
  if (name == "and" || name == "or" || name == "xor")
    return name == "and" ? left & right : name == "or" ? left | right : left ^ right;
  if (name == "min" || name == "max")
    return is_less == (name == "min") ? left : right;
  if ((name == "div" || name == "rem") && right != 0 && !has_negative)
    return name == "div" ? left / right : left % right;
  if (name == "shr" && right < width)
    return is_signed ? sign_extended(left, width) >> right : left >> right;
  return std::nullopt;
}

} // namespace

Folder::Folder(const Function &function)
    : function_(function), defined_(function), own_(function.widths.size()) {
  for_each_instruction(function, [&](const Instruction &instruction) {
    for (const Register output : instruction.outputs)
      defined_.insert(output);
  });
}

void Folder::forget() {
  known_.assign(function_.widths.size(), std::nullopt);
  orders_.clear();
}

Value Folder::own_value(Register each) {
  std::optional<Value> &own = own_[each];
  if (!own)
    own = values_.unknown(function_.widths[each], "%" + std::to_string(each));
  return *own;
}

Value Folder::value_of(const Operand &operand, unsigned width) {
  if (operand.is_register()) {
    const std::optional<Value> &known = known_[operand.reg()];
    return known ? *known : own_value(operand.reg());
  }
  const Value number = values_.constant(width, operand.bits);
  return operand.name.empty()
             ? number
             : values_.sum(number, values_.unknown(width, std::to_string(width) + operand.name));
}

std::optional<std::uint64_t> Folder::bits_of(const Operand &operand) const {
  const std::optional<Value> known = operand.is_register() ? known_[operand.reg()] : std::nullopt;
  return known ? values_.bits(*known) : std::nullopt;
}

void Folder::evaluate(const Instruction &instruction) {
  if (instruction.effect != Effect::none || instruction.is_guarded() ||
      instruction.outputs.size() > 1)
    return;
  const std::optional<Value> folded = instruction.inputs.empty() ? std::nullopt : fold(instruction);
  if (instruction.outputs.empty())
    return;
  const Register output = instruction.outputs[0];
  if (folded && values_.width(*folded) == function_.widths[output])
    return set(output, *folded);
  std::string key = instruction.opcode;
  extend_key(key, function_.widths[output]);
  extend_key(key, instruction.offset);
  for (const Operand &input : instruction.inputs)
    extend_key(key, static_cast<std::uint64_t>(input.kind) << 32 | value_of(input, 64));
  set(output, values_.unknown(function_.widths[output], key));
}

std::optional<Value> Folder::fold(const Instruction &instruction) {
  const std::string_view name = without_type(instruction);
  const std::string_view type = instruction.type();
  const unsigned width = width_of_type(type);
  const std::vector<Operand> &inputs = instruction.inputs;
  if (instruction.is("cvt"))
    return fold_conversion(instruction);
  // A literal of another kind than the type's is converted.
  const Operand::Kind literal = type == "f32"   ? Operand::Kind::single_bits
                                : type == "f64" ? Operand::Kind::double_bits
                                                : Operand::Kind::integer;
  const auto fits = [&](const Operand &input) {
    return input.is_register() ? function_.widths[input.reg()] == width
                               : !input.name.empty() || input.kind == literal;
  };
  if (width == 0 || !fits(inputs[0]))
    return std::nullopt;
  const Value left = value_of(inputs[0], width);
  if (inputs.size() == 1) {
    if (name == "mov")
      return left;
    if ((name == "neg" || name == "not") && is_integer_type(type))
      return values_.sum(values_.constant(width, name == "neg" ? 0 : -1), left, -1);
    return std::nullopt;
  }
  const bool is_shift = name == "shl" || name == "shr";
  if (!is_shift && !fits(inputs[1]))
    return std::nullopt;
  const Value right = value_of(inputs[1], is_shift ? 32 : width);
  if (name == "selp") {
    if (const auto condition = bits_of(inputs[2]))
      return *condition != 0 ? left : right;
    const bool is_undefined = inputs[1].is_register() && !defined_.contains(inputs[1]);
    return left == right || is_undefined ? std::optional(left) : std::nullopt;
  }
  if (!is_integer_type(type))
    return std::nullopt;
  if (name == "mad.lo" && fits(inputs[2]))
    return values_.sum(values_.product(left, right), value_of(inputs[2], width));
  if (inputs.size() != 2)
    return std::nullopt;
  if (instruction.is("setp") || instruction.is("assume"))
    return fold_comparison({name.substr(name.find('.') + 1), width, type[0] == 's', left, right},
                           instruction.is("assume"));
  return fold_arithmetic({name, width, type[0] == 's', left, right});
}

std::optional<Value> Folder::fold_conversion(const Instruction &instruction) {
  const std::string_view from = instruction.type();
  const std::string_view to =
      without_type(instruction).substr(std::min<std::size_t>(4, without_type(instruction).size()));
  const Operand &input = instruction.inputs[0];
  if (!is_integer_type(from) || !is_integer_type(to) || !input.is_register())
    return std::nullopt;
  if (width_of_type(from) == width_of_type(to) &&
      width_of_type(to) == function_.widths[input.reg()])
    return value_of(input, 0);
  const std::optional<std::uint64_t> bits = bits_of(input);
  if (!bits && width_of_type(from) != function_.widths[input.reg()])
    return std::nullopt;
  if (!bits) {
    const Value source = value_of(input, 0);
    if (width_of_type(to) < width_of_type(from))
      return values_.truncation(source, width_of_type(to));
    std::string key = "extend " + instruction.opcode;
    extend_key(key, source);
    const Value extension = values_.unknown(width_of_type(to), key);
    values_.note_extension(extension, source);
    return extension;
  }
  return values_.constant(width_of_type(to), from[0] == 's'
                                                 ? sign_extended(*bits, width_of_type(from))
                                                 : truncated(*bits, width_of_type(from)));
}

std::optional<Value> Folder::fold_arithmetic(const Operation &operation) {
  const auto &[name, width, is_signed, left, right] = operation;
  const std::optional<std::uint64_t> left_bits = values_.bits(left);
  const std::optional<std::uint64_t> right_bits = values_.bits(right);
  if (name == "add" || name == "sub")
    return values_.sum(left, right, name == "add" ? 1 : -1);
  if (name == "mul.lo")
    return values_.product(left, right);
  if (name == "shl" && right_bits && *right_bits < width)
    return values_.product(left, values_.constant(width, std::uint64_t{1} << *right_bits));
  if (left_bits && right_bits) {
    const auto bits = on_constants(name, width, is_signed, *left_bits, *right_bits);
    return bits ? std::optional(values_.constant(width, *bits)) : std::nullopt;
  }
  const Value zeros = values_.constant(width, 0);
  const Value ones = values_.constant(width, -1);
  // The value that decides the result, and the one that leaves the other operand as it is.
  std::pair<Value, Value> roles{zeros, ones};
  if (name == "or" || (name == "max" && !is_signed))
    roles = {ones, zeros};
  else if (name != "and" && (name != "min" || is_signed))
    return std::nullopt;
  if (left == roles.first || right == roles.second || left == right)
    return left;
  return right == roles.first || left == roles.second ? std::optional(right) : std::nullopt;
}

std::optional<bool> Folder::is_less(const Operation &operation) const {
  const auto &[name, width, is_signed, left, right] = operation;
  const std::optional<std::uint64_t> left_bits = values_.bits(left);
  const std::optional<std::uint64_t> right_bits = values_.bits(right);
  if (left == right || (!is_signed && right_bits == 0))
    return false;
  if (left_bits && right_bits)
    return on_constants("min", width, is_signed, *left_bits, *right_bits) == left_bits;
  const auto assumed = orders_.find({is_signed, left, right});
  return assumed != orders_.end() ? std::optional(assumed->second) : std::nullopt;
}

std::optional<Value> Folder::fold_comparison(const Operation &operation, bool is_assumed) {
  const std::string_view name = operation.name;
  if (name == "eq" || name == "ne") {
    const auto difference = values_.bits(values_.sum(operation.left, operation.right, -1));
    if (!difference)
      return std::nullopt;
    return values_.constant(1, (*difference == 0) == (name == "eq") ? 1 : 0);
  }
  if (name != "lt" && name != "ge" && name != "gt" && name != "le")
    return std::nullopt;
  Operation ordered = operation;
  if (name == "gt" || name == "le")
    std::swap(ordered.left, ordered.right);
  const bool is_strict = name == "lt" || name == "gt";
  if (is_assumed) {
    orders_[{ordered.is_signed, ordered.left, ordered.right}] = is_strict;
    if (is_strict)
      orders_[{ordered.is_signed, ordered.right, ordered.left}] = false;
  }
  const std::optional<bool> less = is_less(ordered);
  return less ? std::optional(values_.constant(1, *less == is_strict ? 1 : 0)) : std::nullopt;
}

} // namespace gangway::optimizer
