#pragma once

#include "simulator/amdgpu/definition.hpp"
#include "simulator/amdgpu/modifiers.hpp"

#include <optional>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace gangway::simulator::amdgpu {

/// Thrown for what the software device lacks. The text names it, as in "the modifier gds".
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// One line of LLVM's disassembly on its way to being an Instruction. A definition takes the
/// operands in their order and the modifiers by name; one that is left over throws Unsupported. It
/// lives on the stack of the thread that decodes.
class Translation {
public:
  /// `text` must outlive this. `end` is the address of the next instruction.
  Translation(std::string_view text, std::uint32_t first_word, std::uint64_t end);

  /// The mnemonic, without the suffix of its encoding.
  std::string_view mnemonic() const { return mnemonic_; }
  const Definition &definition() const { return *instruction.definition; }
  /// The low 16 bits of the encoding, for what LLVM prints as a name or without its sign.
  std::uint16_t short_immediate() const { return static_cast<std::uint16_t>(first_word_); }
  std::uint64_t end() const { return end_; }

  SlotIndex take_register(unsigned words);
  /// Without `source_modifiers`, a source that has any throws Unsupported.
  Operand take_source(Type type, SourceModifiers *source_modifiers = nullptr);
  std::string_view take_operand();
  std::size_t operands_left() const { return operands_.size() - next_operand_; }
  std::string_view last_operand() const { return operands_.empty() ? "" : operands_.back(); }

  /// What follows `name:`; empty for a modifier that is just a name.
  std::optional<std::string_view> take_modifier(std::string_view name);
  std::optional<std::int64_t> take_number(std::string_view name);
  /// A list such as `[1,0,1]`, with `width` bits for each entry and the first entry lowest.
  std::optional<unsigned> take_list(std::string_view name, unsigned width);
  bool has_modifiers_left() const { return !modifier_texts_.empty(); }
  void take_all();
  void require_all_taken() const;

  Instruction instruction;
  std::optional<Modifiers> modifiers;
  RegisterCounts needs;
  /// The instruction is a load that must see what other compute units have written.
  bool is_coherent_load = false;

private:
  std::optional<SlotIndex> find_register(std::string_view text, unsigned words);

  std::string_view mnemonic_;
  std::vector<std::string_view> operands_;
  std::size_t next_operand_ = 0;
  std::vector<std::string_view> modifier_texts_;
  std::uint32_t first_word_;
  std::uint64_t end_;
};

} // namespace gangway::simulator::amdgpu
