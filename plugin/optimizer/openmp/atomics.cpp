#include "plugin/optimizer/openmp/frames.hpp"
#include "plugin/optimizer/openmp/passes.hpp"

#include <algorithm>
#include <set>

namespace gangway::optimizer {
namespace {

struct Update {
  std::string operation;
  Operand operand;
};

/// What `value` is 1 for where it is not 0, if it is so computed.
const Operand *truth_in(const DataFlow &data, const Operand &value) {
  const Instruction *const select = data.definition(value, "selp");
  const Instruction *const test =
      select != nullptr ? data.definition(select->inputs[2], "setp.ne.u") : nullptr;
  return test != nullptr && data.is_integer(select->inputs[0], 1) &&
                 data.is_integer(select->inputs[1], 0) && data.is_integer(test->inputs[1], 0) &&
                 test->type() == select->type()
             ? test->inputs.data()
             : nullptr;
}

/// How `value` follows from `old`, if by one known operation. The caller checks that the operand
/// does not depend on `old`.
std::optional<Update> match_update(const DataFlow &data, const Operand &value, Register old,
                                   unsigned width) {
  constexpr std::string_view known[] = {"add", "mul", "mul.lo", "min", "max", "and", "or", "xor"};
  const Operand *const tested = truth_in(data, value);
  const Instruction *const last = data.definition(tested != nullptr ? *tested : value);
  if (last == nullptr || last->inputs.size() != 2 || last->is_guarded() || width < 32 ||
      width_of_type(last->type()) != width ||
      std::ranges::count(known, last->opcode.substr(0, last->opcode.rfind('.'))) == 0 ||
      (tested != nullptr && !last->is("or")))
    return std::nullopt;
  for (const int side : {0, 1}) {
    const Operand &other = last->inputs[1 - side];
    if (last->inputs[side] == old)
      return Update{(tested != nullptr ? "l" : "") + last->opcode, other};
    if (const Operand *const truth = truth_in(data, last->inputs[side]);
        last->is("and") && truth != nullptr && *truth == old)
      return Update{"l" + last->opcode, other};
  }
  return std::nullopt;
}

/// Follows a value back to lane 0's, which it is a copy of in all lanes. Notes the steps.
Operand before_broadcast(const DataFlow &data, const Operand &value,
                         std::set<Instruction *> &steps) {
  const auto shuffled = [&](const Operand &part) {
    Instruction *const shuffle = data.definition(part, "shfl.sync.idx");
    if (shuffle == nullptr || shuffle->is_guarded() || !data.is_integer(shuffle->inputs[1], 0))
      return part;
    steps.insert(shuffle);
    return shuffle->inputs[0];
  };
  const Instruction *const pack = data.definition(value, "mov.b64");
  if (pack == nullptr || pack->inputs.size() != 2)
    return shuffled(value);
  const Operand low = shuffled(pack->inputs[0]);
  const Operand high = shuffled(pack->inputs[1]);
  const Instruction *const unpack = data.definition(low, "mov.b64");
  return unpack != nullptr && unpack->outputs.size() == 2 && low == unpack->outputs[0] &&
                 high == unpack->outputs[1]
             ? unpack->inputs[0]
             : value;
}

/// Turns an `atom` into an `update`, whose address is always generic.
void make_update(Function &function, Block &block, std::ptrdiff_t index) {
  Instruction &atomic = block.code[index];
  const bool is_global = atomic.opcode.starts_with("atom.global");
  atomic.opcode.replace(0, is_global ? 11 : 4, "update");
  if (is_global) {
    const Register generic = function.add_register(64);
    Instruction conversion = make("cvta.global.u64", {generic}, {atomic.inputs[0]});
    atomic.inputs[0] = generic;
    block.code.insert(block.code.begin() + index, std::move(conversion));
  }
}

/// One block that tries a compare-and-swap until it succeeds.
class SwapLoop {
public:
  SwapLoop(Function &function, const DataFlow &data, BlockId id)
      : function_(function), data_(data), id_(id), block_(function.blocks[id]) {}

  /// The block then updates first, and computes all else from the value that it has replaced.
  bool convert() {
    const auto swap = std::ranges::find_if(block_.code, [](const Instruction &each) {
      return each.is("atom") && each.opcode.contains(".cas.") && each.outputs.size() == 1;
    });
    if (swap == block_.code.end() || !match_retry(*swap))
      return false;
    const Register old = swap->inputs[1].reg();
    const RegisterSet stale =
        data_.dependents({old}, [&](const DataFlow::Site &site, const Operand &) {
          return site.block == id_ && site.instruction != &*swap && !site.instruction->is("phi");
        });
    const auto update = match_update(data_, swap->inputs[2], old, width_of_type(swap->type()));
    if (!update || stale.contains(update->operand) || stale.contains(swap->inputs[0]) ||
        stale.contains(swap->guard) || !does_nothing_else(*swap))
      return false;

    for (Instruction *const shuffle : shuffles_)
      shuffle->effect = Effect::reads;
    swap->opcode = swap->opcode.substr(0, swap->opcode.find(".cas")) + "." + update->operation;
    swap->inputs = {swap->inputs[0], update->operand};
    make_update(function_, block_, swap - block_.code.begin());
    std::ranges::stable_partition(block_.code, [&](const Instruction &each) {
      return each.is("phi") || each.outputs.empty() || !stale.contains(each.outputs[0]);
    });
    replace_uses(function_, {{old, found_}});
    block_.jump_to(exit_);
    return true;
  }

private:
  /// The block repeats, with the value that it has found, if and only if it expected another.
  bool match_retry(const Instruction &swap) {
    const Instruction *const test =
        block_.end.is("branch") ? data_.definition(block_.end.inputs[0], "setp") : nullptr;
    const Instruction *const phi = data_.definition(swap.inputs[1], "phi");
    const bool is_inequality = test != nullptr && test->opcode.starts_with("setp.ne.u");
    if (test == nullptr || (!is_inequality && !test->opcode.starts_with("setp.eq.u")) ||
        phi == nullptr || data_.block_of(swap.inputs[1]) != id_ ||
        width_of_type(test->type()) != width_of_type(swap.type()) ||
        std::ranges::count(test->inputs, swap.inputs[1]) != 1 ||
        !(swap.opcode.starts_with("atom.cas") || swap.opcode.starts_with("atom.global.cas")))
      return false;
    found_ = test->inputs[test->inputs[0] == swap.inputs[1] ? 1 : 0];
    exit_ = block_.successors[is_inequality ? 1 : 0];
    latch_ = id_;
    if (const BlockId next = block_.successors[is_inequality ? 0 : 1]; next != id_) {
      const Block &between = function_.blocks[next];
      if (!between.code.empty() || between.successors != std::vector{id_})
        return false;
      latch_ = next;
    }

    Operand own = found_;
    if (swap.is_guarded()) {
      own = before_broadcast(data_, found_, shuffles_);
      const Instruction *const select = data_.definition(own, "selp");
      if (select != nullptr && select->inputs[2] == swap.guard) {
        carried_ = own;
        own = select->inputs[0];
      }
    }
    return own == swap.outputs[0] && shuffles_.empty() != swap.is_guarded() &&
           on_retry(*phi) == found_;
  }

  Operand on_retry(const Instruction &phi) const {
    const auto source = std::ranges::find(phi.sources, latch_);
    return source != phi.sources.end() ? phi.inputs[source - phi.sources.begin()] : Operand();
  }

  bool does_nothing_else(const Instruction &swap) {
    return std::ranges::all_of(block_.code, [&](Instruction &each) {
      if (!each.is("phi"))
        return each.effect == Effect::none || &each == &swap || shuffles_.contains(&each);
      const Operand next = on_retry(each);
      return next == found_ || next == carried_ || next == each.outputs[0];
    });
  }

  Function &function_;
  const DataFlow &data_;
  const BlockId id_;
  Block &block_;
  BlockId latch_ = 0;
  BlockId exit_ = 0;
  /// What was in memory, as all lanes have it.
  Operand found_;
  /// The same, as only lane 0 has it.
  Operand carried_;
  std::set<Instruction *> shuffles_;
};

bool is_only_address(const DataFlow &data, Register value) {
  return std::ranges::all_of(data.uses(value), [&](const DataFlow::Site &use) {
    const Instruction &user = *use.instruction;
    return user.accesses_memory() && user.inputs[0] == value &&
           std::ranges::count(user.inputs, value) == 1;
  });
}

/// The updates that these instructions amount to. Empty unless each store is
/// one, and nothing else depends on what they replace.
std::vector<Instruction> updates_in(const Function &function, const DataFlow &data,
                                    std::span<const Instruction> section) {
  // The registers that have been loaded, by address and offset.
  std::vector<std::tuple<Operand, std::int64_t, Register>> loaded;
  std::vector<Instruction> updates;
  std::vector<Register> replaced;
  for (const Instruction &each : section) {
    if (each.effect == Effect::none)
      continue;
    const unsigned width = width_of_type(each.type());
    const bool is_generic = !each.opcode.contains(".global") && !each.opcode.contains(".shared") &&
                            !each.opcode.contains(".local") && !each.opcode.contains(".volatile");
    if (each.is_guarded() || (each.effect == Effect::writes && !(each.is("st") && is_generic)))
      return {};
    const std::int64_t size = width / 8;
    for (std::int64_t part = 0; is_generic && part < std::ssize(each.outputs); ++part)
      if (function.widths[each.outputs[part]] == width)
        loaded.emplace_back(each.inputs[0], each.offset + part * size, each.outputs[part]);
    for (std::int64_t part = 0; part + 1 < std::ssize(each.inputs); ++part) {
      const std::int64_t offset = each.offset + part * size;
      const auto load = std::ranges::find_if(loaded, [&](const auto &entry) {
        return std::get<0>(entry) == each.inputs[0] && std::get<1>(entry) == offset;
      });
      if (load == loaded.end())
        return {};
      const auto update = match_update(data, each.inputs[part + 1], std::get<2>(*load), width);
      if (!update)
        return {};
      replaced.push_back(std::get<2>(*load));
      loaded.erase(load);
      updates.push_back(make("update." + update->operation, {}, {each.inputs[0], update->operand}));
      updates.back().offset = offset;
      updates.back().line = each.line;
    }
  }
  // Any other load gives an address or the thread's own operand. One that does neither may be of a
  // variable that is being updated.
  const RegisterSet in_frame = frame_addresses(function, data);
  bool escapes = std::ranges::any_of(section, [&](const Instruction &load) {
    return load.effect == Effect::reads && !in_frame.contains(load.inputs[0]) &&
           std::ranges::any_of(load.outputs, [&](Register value) {
             return std::ranges::count(replaced, value) == 0 && !is_only_address(data, value);
           });
  });
  const RegisterSet stale =
      data.dependents(replaced, [&](const DataFlow::Site &site, const Operand &) {
        escapes |= std::ranges::none_of(
            section, [&](const Instruction &each) { return &each == site.instruction; });
        return !escapes;
      });
  for (const Instruction &update : updates)
    escapes |= in_frame.contains(update.inputs[0]) || stale.contains(update.inputs[0]) ||
               stale.contains(update.inputs[1]);
  return escapes ? std::vector<Instruction>() : updates;
}

/// `mask` is the lane mask at the section's start, which is at `index`.
void convert_section(Function &function, Block &block, std::ptrdiff_t index, const Operand &mask) {
  const DataFlow data(function);
  const auto start = block.code.begin() + index;
  const auto end = std::find_if(start + 1, block.code.end(),
                                [](const Instruction &each) { return each.is("call"); });
  const bool is_uniform = data.is_integer(mask, 0);
  if (end == block.code.end() || !end->calls(release_lock) ||
      !(is_uniform || data.is_integer(mask, -1)))
    return;
  std::vector<Instruction> updates = updates_in(function, data, {start + 1, end});
  if (updates.empty())
    return;
  std::vector<Instruction> code;
  std::copy_if(start + 1, end, std::back_inserter(code),
               [](const Instruction &each) { return !each.is("st"); });
  if (is_uniform) {
    const Register lane = function.add_register(32);
    const Register is_first = function.add_register(1);
    code.push_back(make("mov.u32", {lane}, {special("%laneid")}));
    code.push_back(make("setp.eq.u32", {is_first}, {lane, integer(0)}));
    for (Instruction &update : updates)
      update.guard = is_first;
  }
  code.insert(code.end(), updates.begin(), updates.end());
  block.code.insert(block.code.erase(start, end + 1), code.begin(), code.end());
}

bool is_plain_update(const Instruction &instruction) {
  constexpr std::string_view known[] = {"add", "and", "or", "xor"};
  return !instruction.is_guarded() && std::ranges::any_of(known, [&](std::string_view name) {
    const std::string rest = std::string(name).append(".").append(instruction.type());
    return instruction.type()[0] != 'f' &&
           (instruction.opcode == "atom." + rest || instruction.opcode == "atom.global." + rest);
  });
}

} // namespace

void recognize_atomics(Function &function, bool skips_lock) {
  for (BlockId id = 0; id < function.blocks.size(); ++id) {
    Block &block = function.blocks[id];
    if (std::ranges::count(block.code, "atom", &Instruction::name) != 0)
      SwapLoop(function, DataFlow(function), id).convert();
    for (auto index = std::ssize(block.code); index-- != 0;) {
      Instruction &each = block.code[index];
      if (each.is("atom") && is_plain_update(each)) {
        make_update(function, block, index);
      } else if (each.calls(take_lock) && each.inputs.size() == 2) {
        const Operand mask = each.inputs.back();
        each.inputs.pop_back();
        each.opcode.resize(each.opcode.rfind('.'));
        if (skips_lock)
          convert_section(function, block, index, mask);
      }
    }
  }
  tidy_blocks(function);
}

} // namespace gangway::optimizer
