// Loads, stores and fences. Accesses are atomic on the host, whose threads may poll the same bytes.
#include "simulator/ptx/access.hpp"
#include "simulator/ptx/instructions/compute.hpp"

namespace gangway::simulator::ptx {
namespace {

using Word = std::uint64_t;

template <class T>
Word load(const std::byte *bytes) {
  return to_bits(__atomic_load_n(reinterpret_cast<const T *>(bytes), __ATOMIC_ACQUIRE));
}

template <class T>
void store(std::byte *bytes, Word value) {
  __atomic_store_n(reinterpret_cast<T *>(bytes), static_cast<T>(value), __ATOMIC_RELEASE);
}

std::byte *locate_for(Warp &warp, const Instruction *instruction, unsigned lane) {
  const Modifiers &modifiers = instruction->modifiers;
  const Word address = warp.registers.read(instruction->sources[0], lane);
  if (modifiers.space < Space::shared && (address & modifiers.alignment_mask) == 0)
    if (std::byte *bytes =
            warp.memory().remembered(instruction->site, address, modifiers.type.bytes))
      return bytes;
  return locate(warp, instruction, lane,
                {modifiers.space, address, modifiers.type.bytes, instruction->site,
                 modifiers.alignment_mask});
}

bool touches_one_place(const Warp &warp, const Instruction *instruction) {
  const Operand &address = instruction->sources[0];
  return warp.registers.varying(address) == 0 &&
         !is_local(instruction->modifiers.space, warp.registers.uniform(address));
}

/// Calls `visit` with each running lane and its bytes.
template <class Visit>
void for_each_place(Warp &warp, const Instruction *instruction, Visit visit) {
  const LaneMask active = warp.registers.active();
  std::byte *first = locate_for(warp, instruction, first_lane(active));
  LaneValues places;
  if (std::has_single_bit(active))
    visit(first_lane(active), first);
  else if (!locate_together(warp, instruction, first, places))
    for_each_lane(active, [&](unsigned lane) { visit(lane, locate_for(warp, instruction, lane)); });
  else if (active != all_lanes)
    for_each_lane(active,
                  [&](unsigned lane) { visit(lane, reinterpret_cast<std::byte *>(places[lane])); });
  else
    for (unsigned lane = 0; lane < warp_size; ++lane)
      visit(lane, reinterpret_cast<std::byte *>(places[lane]));
}

template <class T>
[[gnu::noinline]] const Instruction *load_slowly(Warp &warp, const Instruction *instruction) {
  Registers &registers = warp.registers;
  if (touches_one_place(warp, instruction)) {
    registers.write(instruction->destination,
                    load<T>(locate_for(warp, instruction, first_lane(registers.active()))));
  } else {
    LaneValues values;
    for_each_place(warp, instruction,
                   [&](unsigned lane, const std::byte *bytes) { values[lane] = load<T>(bytes); });
    registers.write(instruction->destination, values);
  }
  return instruction + 1;
}

template <class T>
[[gnu::noinline]] const Instruction *store_slowly(Warp &warp, const Instruction *instruction) {
  const Registers &registers = warp.registers;
  if (touches_one_place(warp, instruction)) {
    // Of the lanes that store to one place, one wins.
    const unsigned lane = first_lane(std::bit_floor(registers.active()));
    store<T>(locate_for(warp, instruction, lane), registers.read(instruction->sources[1], lane));
  } else {
    LaneValues values;
    registers.read(instruction->sources[1], values);
    for_each_place(warp, instruction,
                   [&](unsigned lane, std::byte *bytes) { store<T>(bytes, values[lane]); });
  }
  return instruction + 1;
}

/// The short path: all lanes have one aligned address, in a range that is known.
template <class T, Space space>
[[gnu::always_inline]] inline std::byte *known_place(Warp &warp, const Instruction *instruction) {
  const Operand &operand = instruction->sources[0];
  const Word address = warp.registers.uniform(operand);
  if ((warp.registers.varying(operand) | (address & instruction->modifiers.alignment_mask)) != 0)
    return nullptr;
  if constexpr (space == Space::shared) {
    std::vector<std::byte> &shared = warp.team().shared;
    const Word offset = static_cast<std::uint32_t>(address);
    return offset + sizeof(T) <= shared.size() ? &shared[offset] : nullptr;
  } else if constexpr (space == Space::local) {
    return nullptr;
  } else {
    return warp.memory().remembered(instruction->site, address, sizeof(T));
  }
}

template <class T, Space space>
const Instruction *run_load(Warp &warp, const Instruction *instruction) {
  const std::byte *bytes = known_place<T, space>(warp, instruction);
  if (bytes == nullptr)
    return load_slowly<T>(warp, instruction);
  warp.registers.write(instruction->destination, load<T>(bytes));
  return instruction + 1;
}

template <class T>
const Instruction *run_polling_load(Warp &warp, const Instruction *instruction) {
  warp.note_polling(Warp::slice_budget / 16);
  return load_slowly<T>(warp, instruction);
}

template <class T, Space space>
const Instruction *run_store(Warp &warp, const Instruction *instruction) {
  std::byte *bytes = known_place<T, space>(warp, instruction);
  if (bytes == nullptr || warp.registers.varying(instruction->sources[1]) != 0)
    return store_slowly<T>(warp, instruction);
  store<T>(bytes, warp.registers.uniform(instruction->sources[1]));
  return instruction + 1;
}

const Instruction *run_fence(Warp &, const Instruction *instruction) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  return instruction + 1;
}

/// A loop with a fence in it may be waiting for another lane, even if its loads are plain.
const Instruction *run_polling_fence(Warp &warp, const Instruction *instruction) {
  warp.note_polling(Warp::slice_budget / 16);
  return run_fence(warp, instruction);
}

template <class T>
T extract(Word slot, Word position) {
  return static_cast<T>(slot >> position);
}

template <class T>
Word insert(Word slot, T value, Word position) {
  using Unsigned = std::make_unsigned_t<T>;
  const Word mask = Word{static_cast<Unsigned>(-1)} << position;
  return (slot & ~mask) | Word{static_cast<Unsigned>(value)} << position;
}

/// What a load or store says, apart from its operands.
struct Transfer {
  explicit Transfer(Statement &statement)
      : is_load(statement.opcode() != "st"), space(statement.take_space()),
        count(statement.take_components()), type(statement.take_type()) {
    const auto order =
        statement.take_any({".weak", ".volatile", ".relaxed", is_load ? ".acquire" : ".release"});
    if (order.value_or(0) > 1)
      statement.take_one({".cta", ".gpu", ".sys"});
    polls = is_load && order.value_or(0) > 0;
    // The rest are hints for caches, and the device has none.
    if (is_load)
      statement.take_any({".ca", ".cg", ".cs", ".lu", ".cv"});
    else
      statement.take_any({".wb", ".cg", ".cs", ".wt"});
    if (is_load && space == Space::global)
      statement.take(".nc");
    if (type.is_predicate() || (!is_load && space == Space::constant))
      statement.unknown();
    statement.expect_size(2);
  }

  bool is_load;
  Space space;
  unsigned count;
  Type type;
  bool polls = false;
};

/// Parameters live in slots, so these accesses are moves.
void translate_parameter_access(Translator &translator, Statement &statement,
                                const Transfer &transfer) {
  const Argument &address = statement[transfer.is_load ? 1 : 0];
  const auto parameter = translator.parameter(address.name);
  if (!parameter || address.kind != Argument::Kind::address)
    statement.fail("the software device reaches a parameter only by its name");
  const auto [first_slot, size] = *parameter;
  const Word bytes = transfer.type.bytes;
  const Word start = address.literal.bits;
  if (start % bytes != 0 || start >= size || start + bytes * transfer.count > size)
    statement.fail("the access is misaligned or lies outside the parameter");

  for (unsigned index = 0; index < transfer.count; ++index) {
    const Word offset = start + index * bytes;
    const auto slot = static_cast<SlotIndex>(first_slot + offset / 8);
    const Operand position{zero_slot, offset % 8 * 8};
    if (transfer.is_load) {
      translator.emit(
          for_integer(transfer.type, []<class T>(T) -> Handler { return compute<extract<T>>; }),
          translator.destinations(statement[0], transfer.count)[index], {{slot}, position});
      continue;
    }
    const Operand value = translator.sources(statement[1], transfer.type, transfer.count)[index];
    if (bytes == size || bytes == 8)
      translator.emit(run_move, slot, {value});
    else
      translator.emit(
          for_integer(transfer.type, []<class T>(T) -> Handler { return compute<insert<T>>; }),
          slot, {{slot}, value, position});
  }
}

Handler handler_for(const Transfer &transfer) {
  return for_integer(transfer.type, [&]<class T>(T) -> Handler {
    using Unsigned = std::make_unsigned_t<T>;
    if (transfer.polls)
      return run_polling_load<T>;
    if (transfer.space == Space::shared)
      return transfer.is_load ? run_load<T, Space::shared> : run_store<Unsigned, Space::shared>;
    if (transfer.space == Space::local)
      return transfer.is_load ? run_load<T, Space::local> : run_store<Unsigned, Space::local>;
    return transfer.is_load ? run_load<T, Space::generic> : run_store<Unsigned, Space::generic>;
  });
}

void translate_access(Translator &translator, Statement &statement, const Transfer &transfer) {
  Operand address = translator.address(statement[transfer.is_load ? 1 : 0], transfer.space);
  std::vector<Operand> values(transfer.count);
  std::vector<SlotIndex> results(transfer.count);
  if (transfer.is_load)
    results = translator.destinations(statement[0], transfer.count);
  else
    values = translator.sources(statement[1], transfer.type, transfer.count);
  emit_sector_counter(translator, address, transfer.space, transfer.is_load);
  // The first component may overwrite the register that holds the address.
  if (transfer.is_load && transfer.count > 1)
    address = {translator.emit(run_move, translator.temporary(), {address}).destination};

  for (unsigned index = 0; index < transfer.count; ++index) {
    const unsigned alignment = transfer.type.bytes * (index == 0 ? transfer.count : 1);
    const Modifiers modifiers{.space = transfer.space,
                              .type = transfer.type,
                              .alignment_mask = static_cast<std::uint8_t>(alignment - 1)};
    translator.emit(handler_for(transfer), results[index], {address, values[index]}, modifiers)
        .site = MemoryView::next_site(!transfer.is_load);
    address.constant += transfer.type.bytes;
  }
}

} // namespace

void emit_local_copy(Translator &translator, SlotIndex first, SlotIndex count,
                     std::uint32_t offset) {
  const SlotIndex frame = emit_local_frame(translator);
  for (SlotIndex index = 0; index < count; ++index)
    translator
        .emit(run_store<Word, Space::local>, zero_slot,
              {{frame, offset + index * sizeof(Word)}, {first + index}},
              {.space = Space::local, .type = u64_type})
        .site = MemoryView::next_site(true);
}

bool translate_memory(Translator &translator, Statement &statement) {
  const std::string_view opcode = statement.opcode();
  if (opcode == "ld" || opcode == "ldu" || opcode == "st") {
    Transfer transfer(statement);
    if (transfer.space == Space::parameter && transfer.is_load &&
        translator.reaches_copied_parameter(statement[1]))
      transfer.space = Space::local;
    if (transfer.space == Space::parameter)
      translate_parameter_access(translator, statement, transfer);
    else
      translate_access(translator, statement, transfer);
  } else if (opcode == "membar" || opcode == "fence") {
    if (opcode == "fence")
      statement.take_any({".sc", ".acq_rel"});
    statement.take_one({".cta", opcode == "fence" ? ".gpu" : ".gl", ".sys"});
    statement.expect_size(0);
    // Before sm_70, no lane may wait for another of its warp.
    translator.emit(translator.target().has_independent_threads ? run_polling_fence : run_fence);
  } else {
    return false;
  }
  return true;
}

} // namespace gangway::simulator::ptx
