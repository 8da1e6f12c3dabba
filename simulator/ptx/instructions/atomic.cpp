// Atomic read-modify-write: atom and red. They are atomic towards the host's threads too.
#include "simulator/ptx/access.hpp"
#include "simulator/ptx/instructions/compute.hpp"
#include "simulator/ptx/instructions/real.hpp"

namespace gangway::simulator::ptx {
namespace {

using Word = std::uint64_t;

enum Operation : std::uint8_t {
  add,
  smaller,
  larger,
  increment,
  decrement,
  bit_and,
  bit_or,
  bit_xor,
  exchange,
  compare_and_swap
};

Word add_reals(Word old, Word value, Type type, bool in_shared_memory) {
  if (type == f64_type)
    return to_bits(from_bits<double>(old) + from_bits<double>(value));
  const Modifiers modifiers{.flush = !in_shared_memory};
  return to_bits(flushed(flushed(from_bits<float>(old), modifiers) +
                             flushed(from_bits<float>(value), modifiers),
                         modifiers));
}

template <class T>
T combine(Operation operation, T old, T b, T c) {
  switch (operation) {
  case add: return static_cast<T>(static_cast<Word>(old) + static_cast<Word>(b));
  case smaller: return std::min(old, b);
  case larger: return std::max(old, b);
  case increment: return old >= b ? T{0} : static_cast<T>(old + 1);
  case decrement: return old == 0 || old > b ? b : static_cast<T>(old - 1);
  case bit_and: return old & b;
  case bit_or: return old | b;
  case bit_xor: return old ^ b;
  case exchange: return b;
  case compare_and_swap: break;
  }
  return old == b ? c : old;
}

template <class T>
const Instruction *run_atomic(Warp &warp, const Instruction *instruction) {
  Registers &registers = warp.registers;
  const Modifiers &modifiers = instruction->modifiers;
  const auto operation = static_cast<Operation>(modifiers.variant);
  LaneValues results{};
  bool changed_memory = false;
  for_each_lane(registers.active(), [&](unsigned lane) {
    const Word address = registers.read(instruction->sources[0], lane);
    if (is_local(modifiers.space, address))
      warp.fail(instruction, lane, KernelFault::Kind::wrong_address_space,
                "an atomic operation on a thread's local memory");
    auto *place = reinterpret_cast<T *>(
        locate(warp, instruction, lane, {modifiers.space, address, sizeof(T), instruction->site}));
    const bool shared = modifiers.space == Space::shared || address - shared_window < window_bytes;
    const T b = from_bits<T>(registers.read(instruction->sources[1], lane));
    const T c = from_bits<T>(registers.read(instruction->sources[2], lane));
    T old = __atomic_load_n(place, __ATOMIC_ACQUIRE);
    T updated = old;
    do
      updated = modifiers.type.is_real() ? static_cast<T>(add_reals(old, b, modifiers.type, shared))
                                         : combine(operation, old, b, c);
    while (!__atomic_compare_exchange_n(place, &old, updated, false, __ATOMIC_SEQ_CST,
                                        __ATOMIC_SEQ_CST));
    warp.memory().report_atomic(address, reinterpret_cast<const std::byte *>(place), sizeof(T),
                                to_bits(old), to_bits(b),
                                [&] { return warp.access_site(instruction, lane); });
    changed_memory = changed_memory || updated != old;
    results[lane] = to_bits(old);
  });
  registers.write(instruction->destination, results);
  // An atomic operation that changes nothing looks like a failed attempt on a lock.
  if (!changed_memory)
    warp.note_polling(Warp::slice_budget / 4);
  return instruction + 1;
}

} // namespace

bool translate_atomic(Translator &translator, Statement &statement) {
  const bool returns = statement.opcode() == "atom";
  if (!returns && statement.opcode() != "red")
    return false;
  statement.take_any({".relaxed", ".acquire", ".release", ".acq_rel"});
  statement.take_any({".cta", ".gpu", ".sys"});
  const Space space = statement.take_space();
  const auto operation = static_cast<Operation>(statement.take_one(
      {".add", ".min", ".max", ".inc", ".dec", ".and", ".or", ".xor", ".exch", ".cas"}));
  const Type type = statement.take_type();
  if ((space != Space::generic && space != Space::global && space != Space::shared) ||
      type.bytes < (operation == compare_and_swap ? 2 : 4) || (type.is_real() && operation != add))
    statement.unknown();

  const std::size_t first = returns ? 1 : 0;
  statement.expect_size(first + (operation == compare_and_swap ? 3 : 2));
  const Operand address = translator.address(statement[first], space);
  const Operand b = translator.source(statement[first + 1], type);
  const Operand c =
      operation == compare_and_swap ? translator.source(statement[first + 2], type) : Operand{};
  emit_sector_counter(translator, address, space, false);
  translator
      .emit(for_integer(type, []<class T>(T) -> Handler { return run_atomic<T>; }),
            returns ? translator.destination(statement[0]) : translator.temporary(),
            {address, b, c}, {.space = space, .type = type, .variant = operation})
      .site = MemoryView::next_site(true);
  return true;
}

} // namespace gangway::simulator::ptx
