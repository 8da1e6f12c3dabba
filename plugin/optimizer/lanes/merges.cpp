#include "plugin/optimizer/lanes/merges.hpp"

#include "plugin/optimizer/openmp/updates.hpp"

#include <algorithm>
#include <ranges>

namespace gangway::optimizer {
namespace {

constexpr std::size_t longest_address = 16;

/// False unless the value follows from the function's parameter and from symbols alone.
bool add_recipe(const DataFlow &data, const Operand &value, std::vector<Instruction> &recipe,
                std::size_t depth = 0) {
  if (!value.is_register())
    return value.kind != Operand::Kind::special;
  const Instruction *const source = data.definition(value);
  if (source == nullptr || source->effect != Effect::none || source->is("phi") ||
      source->is_guarded() || depth + recipe.size() > longest_address ||
      !std::ranges::all_of(source->inputs, [&](const Operand &input) {
        return add_recipe(data, input, recipe, depth + 1);
      }))
    return false;
  recipe.push_back(*source);
  return true;
}

/// The value that the lane at this distance has.
Register exchange(Builder &builder, Register value, int distance) {
  const auto shuffle = [&](Register word) {
    return builder.value("shfl.sync.bfly.b32", 32,
                         {word, integer(distance), integer(31), integer(-1)});
  };
  Function &function = builder.function;
  if (function.widths[value] == 32)
    return shuffle(value);
  const Register low = function.add_register(32);
  const Register high = function.add_register(32);
  builder.emit("mov.b64", {low, high}, {value});
  return builder.value("mov.b64", 64, {shuffle(low), shuffle(high)});
}

} // namespace

std::vector<Merge> find_merges(const Function &function, const DataFlow &data) {
  const ControlFlow flow(function);
  std::vector<Merge> merges;
  // Nothing but merges and computation comes between the block's start and the return.
  BlockSet is_tail(function.blocks.size());
  std::vector<BlockId> returns;
  std::ranges::copy_if(flow.order, std::back_inserter(returns),
                       [&](BlockId id) { return function.blocks[id].end.is("ret"); });
  for (const BlockId id : std::views::reverse(flow.order)) {
    const Block &block = function.blocks[id];
    bool is_at_end =
        !block.end.is("exit") &&
        std::ranges::all_of(block.successors, [&](BlockId next) { return bool(is_tail[next]); });
    for (std::size_t index = block.code.size(); is_at_end && index-- != 0;) {
      const Instruction &each = block.code[index];
      if (each.effect == Effect::none)
        continue;
      Merge merge{id, index};
      is_at_end =
          each.is("update") && each.outputs.empty() && !each.is_guarded() &&
          add_recipe(data, each.inputs[0], merge.address) &&
          std::ranges::all_of(returns, [&](BlockId end) { return flow.dominates(id, end); });
      if (is_at_end)
        merges.push_back(std::move(merge));
    }
    is_tail[id] = is_at_end;
  }
  std::ranges::reverse(merges);
  return merges;
}

void defer_merges(const std::vector<Merge> &merges, Builder &start, Builder &finish) {
  if (merges.empty())
    return;
  Function &function = start.function;
  synchronize_warp(finish);
  const Register lane = finish.value("mov.u32", 32, {special("%laneid")});
  const Register is_first = finish.value("setp.eq.u32", 1, {lane, integer(0)});
  for (const Merge &merge : merges) {
    Instruction &place = function.blocks[merge.block].code[merge.index];
    Instruction update = place;
    const UpdateOperation operation(update);
    const Register total = function.add_register(operation.width());
    place = make(operation.combining(), {total}, {total, update.inputs[1]});
    place.line = finish.line = update.line;
    start.copy(total, operation.identity());

    for (int distance = 16; distance != 0; distance /= 2)
      finish.emit(operation.combining(), {total}, {total, exchange(finish, total, distance)});
    update.inputs[1] = total;
    update.guard = is_first;
    std::ranges::copy(merge.address, std::back_inserter(finish.current().code));
    finish.current().code.push_back(std::move(update));
  }
}

} // namespace gangway::optimizer
