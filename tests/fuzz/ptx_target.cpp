#include "plugin/image/images.hpp"
#include "plugin/image/llvm_image.hpp"
#include "simulator/ptx/instructions/translator.hpp"
#include "simulator/ptx/program.hpp"
#include "tests/fuzz/targets.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace gangway::fuzz {
namespace {

namespace ptx = simulator::ptx;

constexpr std::uint64_t device_bytes = 8 << 20;

/// The interpreter follows all of these without a check.
void check_code(const ptx::Code &code) {
  const auto is_inside = [&](const ptx::Instruction *instruction) {
    return instruction >= &code.instructions.front() && instruction <= &code.instructions.back();
  };
  const auto has = [&](const ptx::Operand &operand) { return operand.slot < code.slots; };
  promise(code.instructions.back().flow == ptx::Instruction::Flow::leave, "a function returns");
  for (const ptx::Instruction &instruction : code.instructions) {
    promise(instruction.run != nullptr, "an instruction has a handler");
    promise(has({instruction.destination}) && has(instruction.guard) &&
                std::ranges::all_of(instruction.sources, has),
            "an operand lies in its frame");
    promise(instruction.flow != ptx::Instruction::Flow::jump || is_inside(instruction.target),
            "a jump stays in its function");
    promise(instruction.reconvergence == nullptr || is_inside(instruction.reconvergence),
            "lanes reconverge in their function");
  }
  for (const ptx::Call &call : code.calls)
    promise(std::ranges::all_of(call.arguments, has) &&
                std::ranges::all_of(call.results, [&](ptx::SlotIndex slot) { return has({slot}); }),
            "a call's arguments and results lie in its frame");
}

} // namespace

Outcome read_ptx(std::string_view input) try {
  image::Images headers;
  headers.search(input);
  const image::LlvmImage image = image::LlvmImage::identify(input);
  for (const image::Symbol &symbol : image.symbols)
    promise(image.find(symbol.name) != nullptr, "a symbol that is listed is found");

  ptx::Modules modules;
  for (std::string_view rest = input; !rest.empty();) {
    const std::string_view text = formats::string_at(rest, 0);
    modules.push_back(std::make_shared<ptx::Module>(text));
    rest = formats::part(rest, text.size() + 1);
  }
  // An address space keeps its pages for good, so all inputs share one.
  static simulator::AddressSpace memory;
  ptx::Program program(ptx::Linked(modules), ptx::translate_function, memory, nullptr,
                       device_bytes);
  int functions = 0;
  for (const ptx::Symbol &symbol : program.symbols())
    if (symbol.function != nullptr && symbol.function->builtin == nullptr) {
      check_code(program.code_of(*symbol.function));
      ++functions;
    }
  return fmt::format("functions {}, variable bytes {}, GCC's target {}, Clang's target {}",
                     functions, program.variable_bytes(), headers.ptx_target, image.capability);
} catch (const ptx::BadCode &error) {
  return std::unexpected(error.what());
} catch (const std::bad_alloc &) {
  return std::unexpected("the variables don't fit on the device");
}

} // namespace gangway::fuzz
