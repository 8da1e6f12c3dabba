#include "plugin/optimizer/ir/writer.hpp"

#include "formats/values.hpp"
#include "plugin/optimizer/ir/control_flow.hpp"

#include <fmt/format.h>

#include <span>
#include <utility>

namespace gangway::optimizer {
namespace {

char letter_for(unsigned width) {
  return width == 1 ? 'p' : width == 16 ? 'h' : width == 32 ? 'r' : 'd';
}

class Writer {
public:
  explicit Writer(const Function &function)
      : function_(function), flow_(function), names_(function.widths.size()) {}

  std::string write() && {
    const std::vector<BlockId> &order = flow_.order;
    for (std::size_t index = 0; index < order.size(); ++index) {
      const BlockId id = order[index];
      const std::vector<BlockId> &predecessors = flow_.predecessors[id];
      if (index != 0 && (predecessors.size() != 1 || predecessors[0] != order[index - 1]))
        body_ += fmt::format("$L{}:\n", id);
      for (const Instruction &instruction : function_.blocks[id].code)
        write(instruction);
      write_end(function_.blocks[id], index + 1 < order.size() ? order[index + 1] : 0);
    }

    std::vector<std::string> parameters;
    parameters.reserve(function_.parameter_types.size());
    for (const std::string &type : function_.parameter_types)
      parameters.push_back(fmt::format(".param .{} %in{}", type, parameters.size()));
    std::string text = ".func ";
    if (!function_.result_type.empty())
      text += fmt::format("(.param .{} %out) ", function_.result_type);
    text += fmt::format("{} ({})\n{{\n", function_.name, fmt::join(parameters, ", "));
    for (const auto &[width, count] : counts_)
      text += fmt::format(".reg .{} %{}<{}>;\n", untyped(width), letter_for(width), count);
    for (const std::string &declaration : function_.declarations)
      text += declaration + ";\n";
    return text + body_ + "}";
  }

private:
  std::string text_of(const Operand &operand) {
    const auto number = static_cast<std::int64_t>(operand.bits);
    switch (operand.kind) {
    case Operand::Kind::reg: {
      const unsigned width = function_.widths[operand.reg()];
      std::string &name = names_[operand.reg()];
      if (name.empty())
        name = fmt::format("%{}{}", letter_for(width), counts_[width]++);
      return name;
    }
    case Operand::Kind::integer: return std::to_string(number);
    case Operand::Kind::single_bits: return fmt::format("0f{:08x}", operand.bits);
    case Operand::Kind::double_bits: return fmt::format("0d{:016x}", operand.bits);
    default: return number == 0 ? operand.name : fmt::format("{}+{}", operand.name, number);
    }
  }

  template <class Item>
  std::string list(std::span<const Item> items, bool is_vector) {
    std::string text;
    for (const Item &item : items)
      text.append(text.empty() ? "" : ",").append(text_of(item));
    return is_vector && items.size() > 1 ? "{" + text + "}" : text;
  }

  void note_line(const SourceLine &line) {
    if (line.file != 0 && std::exchange(line_, line) != line)
      body_ += fmt::format(".loc {} {} {}\n", line.file, line.line, line.column);
  }

  void write_call(const Instruction &call, const std::string &guard) {
    const std::vector<std::string_view> types = formats::split(call.opcode, '.');
    std::vector<std::string> arguments;
    body_ += "{\n";
    for (std::size_t index = 1; index < call.inputs.size(); ++index) {
      arguments.push_back(fmt::format("%argument{}", index));
      body_ += fmt::format(".param .{0} {1};\nst.param.{0} [{1}],{2};\n", types[index + 1],
                           arguments.back(), text_of(call.inputs[index]));
    }
    if (!call.outputs.empty())
      body_ += fmt::format(".param .{} %result;\n", types[1]);
    body_ += fmt::format("{}call {}{},({});\n", guard, call.outputs.empty() ? "" : "(%result),",
                         text_of(call.inputs[0]), fmt::join(arguments, ","));
    if (!call.outputs.empty())
      body_ += fmt::format("ld.param.{} {},[%result];\n", types[1], text_of(call.outputs[0]));
    body_ += "}\n";
  }

  void write(const Instruction &instruction) {
    note_line(instruction.line);
    const std::string guard =
        instruction.is_guarded() ? "@" + text_of(instruction.guard) + " " : "";
    if (instruction.is("call"))
      return write_call(instruction, guard);
    std::vector<std::string> operands{list(std::span(instruction.outputs), true)};
    if (instruction.is("param")) {
      body_ +=
          fmt::format("ld.param.{} {},[%in{}];\n", function_.parameter_types[instruction.offset],
                      operands[0], instruction.offset);
      return;
    }
    if (operands[0].empty() && instruction.is("atom"))
      operands[0] = "_";
    std::span inputs(instruction.inputs);
    if (instruction.accesses_memory()) {
      const std::string base = text_of(inputs[0]);
      operands.push_back(instruction.offset == 0
                             ? fmt::format("[{}]", base)
                             : fmt::format("[{}+{}]", base, instruction.offset));
      inputs = inputs.subspan(1);
    }
    operands.push_back(list(inputs, instruction.is("st") || instruction.is("mov")));
    for (const BlockId source : instruction.sources)
      operands.push_back(fmt::format("$L{}", source));
    std::erase(operands, "");
    body_ += fmt::format("{}{}{}{};\n", guard, instruction.opcode, operands.empty() ? "" : " ",
                         fmt::join(operands, ","));
  }

  /// `next` is the block that follows in the text, or 0.
  void write_end(const Block &block, BlockId next) {
    note_line(block.end.line);
    if (block.successors.empty()) {
      if (!block.end.inputs.empty())
        body_ += fmt::format("st.param.{} [%out],{};\n", function_.result_type,
                             text_of(block.end.inputs[0]));
      body_ += block.end.opcode + ";\n";
      return;
    }
    const bool is_reversed = block.successors[0] == next;
    if (block.successors.size() == 2)
      body_ += fmt::format("@{}{} bra $L{};\n", is_reversed ? "!" : "",
                           text_of(block.end.inputs[0]), block.successors[is_reversed ? 1 : 0]);
    if (!is_reversed && block.successors.back() != next)
      body_ += fmt::format("bra $L{};\n", block.successors.back());
  }

  const Function &function_;
  const ControlFlow flow_;
  std::vector<std::string> names_;
  /// The registers of each width.
  std::map<unsigned, unsigned> counts_;
  SourceLine line_;
  std::string body_;
};

} // namespace

std::string write_function(const Function &function) { return Writer(function).write(); }

} // namespace gangway::optimizer
