#include "simulator/ptx/program.hpp"

#include "simulator/ptx/limits.hpp"

#include <fmt/format.h>

#include <cstring>

namespace gangway::simulator::ptx {
namespace {

constexpr std::uint64_t function_spacing = 16;

/// Each load gets its own addresses, so that a pointer into another image is no function here.
std::uint64_t next_code_base() {
  static std::atomic<std::uint64_t> loads{0};
  return code_window + (loads++ % 0x10000 << 28);
}

} // namespace

Program::Program(Linked linked, Translate translate, AddressSpace &memory, const void *owner,
                 std::uint64_t free_bytes)
    : linked_(std::move(linked)), translate_(translate), memory_(memory),
      code_base_(next_code_base()), expansion_left_(spare_expansion) {
  for (const auto &module : linked_.modules())
    expansion_left_ += module->text.size();
  try {
    place(owner, free_bytes);
    place_shared_variables();
    for (std::size_t index = 0; index < symbols_.size(); ++index)
      initialise(linked_.definitions()[index], symbols_[index]);
  } catch (...) {
    release_variables();
    throw;
  }
}

void Program::place(const void *owner, std::uint64_t free_bytes) {
  for (const Definition &definition : linked_.definitions()) {
    Symbol &symbol = symbols_.emplace_back();
    if (definition.function != nullptr) {
      const FunctionSource &source = *definition.function;
      symbol.address = code_base_ + (symbols_.size() - 1) * function_spacing;
      symbol.function =
          &functions_.emplace_back(this, definition.module, &source,
                                   source.body.empty() ? find_builtin(source.name) : nullptr);
      continue;
    }
    const Variable &variable = *definition.variable;
    symbol.space = variable.space;
    symbol.size = variable.size;
    if (variable.space == Space::shared)
      continue;
    const std::uint64_t padding = variable.alignment > 256 ? variable.alignment : 0;
    const std::uint64_t bytes = std::max<std::uint64_t>(variable.size + padding, 1);
    // Checked first, because initialising a variable takes as much of the host's memory.
    if (bytes > free_bytes - variable_bytes_)
      throw std::bad_alloc();
    const auto range = memory_.allocate(variable.space == Space::constant ? MemoryKind::constant
                                                                          : MemoryKind::global,
                                        owner, bytes);
    if (!range)
      throw std::bad_alloc();
    variables_.push_back(*range);
    if (variable.space == Space::constant)
      constants_.emplace(range->start + range->size, range->start);
    variable_bytes_ += range->size;
    symbol.address = round_up(range->start, variable.alignment);
  }
}

/// Variables that any kernel might reach come first. Those inside a kernel follow, and every kernel
/// puts its own in the same place.
void Program::place_shared_variables() {
  std::map<const char *, Function *> kernels;
  for (Function &function : functions_)
    if (function.source->is_kernel)
      kernels[function.source->name.data()] = &function;
  const auto append = [&](std::size_t index, std::uint64_t &end) {
    const Variable &variable = *linked_.definitions()[index].variable;
    symbols_[index].address = round_up(end, variable.alignment);
    // The driver refuses far less than this, unless the sum has wrapped around.
    end = std::min(symbols_[index].address + variable.size, largest_variable);
  };

  std::vector<std::pair<std::size_t, Function *>> inside_kernels;
  for (std::size_t index = 0; index < symbols_.size(); ++index) {
    if (symbols_[index].space != Space::shared)
      continue;
    const Definition &definition = linked_.definitions()[index];
    const auto kernel = kernels.find(definition.variable->function.data());
    if (kernel != kernels.end())
      inside_kernels.emplace_back(index, kernel->second);
    else
      append(index, static_shared_bytes_);
  }
  for (const auto &[name, kernel] : kernels)
    kernel->shared_bytes = static_shared_bytes_;
  for (const auto &[index, kernel] : inside_kernels) {
    append(index, kernel->shared_bytes);
    static_shared_bytes_ = std::max(static_shared_bytes_, kernel->shared_bytes);
  }
  std::uint64_t alignment = 16;
  for (std::size_t index = 0; index < symbols_.size(); ++index)
    if (symbols_[index].space == Space::shared && symbols_[index].size == 0)
      alignment =
          std::max<std::uint64_t>(alignment, linked_.definitions()[index].variable->alignment);
  static_shared_bytes_ = round_up(static_shared_bytes_, alignment);
  for (Symbol &symbol : symbols_)
    if (symbol.space == Space::shared && symbol.size == 0)
      symbol.address = static_shared_bytes_;
}

void Program::initialise(const Definition &definition, const Symbol &symbol) {
  const std::optional<Range> range =
      symbol.space == Space::global || symbol.space == Space::constant
          ? memory_.find(symbol.address)
          : std::nullopt;
  if (!range)
    return;
  const Variable &variable = *definition.variable;
  std::byte *bytes = range->backing(symbol.address);
  zero_fill(bytes, variable.size);
  for (const InitialRun &run : variable.initial)
    std::ranges::copy(run.bytes, bytes + run.offset);
  for (const Relocation &relocation : variable.relocations) {
    const auto index = linked_.resolve(definition.module, variable.function, relocation.symbol);
    if (!index)
      throw BadCode(fmt::format("undefined reference to '{}'", relocation.symbol));
    const Symbol &target = symbols_[*index];
    std::uint64_t value = 0;
    std::memcpy(&value, bytes + relocation.offset, sizeof value);
    value += target.address + (relocation.generic ? window_of(target.space) : 0);
    std::memcpy(bytes + relocation.offset, &value, sizeof value);
  }
}

void Program::release_variables() {
  for (const Range &range : variables_)
    memory_.release(range.start);
}

const Symbol *Program::find(std::string_view name) const {
  const auto index = linked_.find(name);
  return index ? &symbols_[*index] : nullptr;
}

const Symbol *Program::resolve(const Function &user, std::string_view name) const {
  const auto index = linked_.resolve(user.module, user.source->name, name);
  return index ? &symbols_[*index] : nullptr;
}

Function *Program::function_at(std::uint64_t address) const {
  const std::uint64_t offset = address - code_base_;
  if (offset % function_spacing != 0 || offset / function_spacing >= symbols_.size())
    return nullptr;
  return symbols_[offset / function_spacing].function;
}

bool Program::holds_constant(std::uint64_t address) const {
  const auto next = constants_.upper_bound(address);
  return next != constants_.end() && next->second <= address;
}

const Code &Program::translate_once(Function &function) {
  const std::scoped_lock lock(translating_);
  if (function.code.load() == nullptr) {
    translations_.push_back(translate_(function, expansion_left_));
    function.code.store(translations_.back().get());
  }
  return *function.code.load();
}

} // namespace gangway::simulator::ptx
