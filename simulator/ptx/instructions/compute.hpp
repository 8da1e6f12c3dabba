/// Makes a handler from an ordinary function of one lane's values, such as `int add(int, int)`.
/// The function may take Modifiers as its last parameter. It is also given the junk of lanes that
/// are not running, so it must be harmless on any values.
#pragma once

#include "simulator/ptx/instructions/families.hpp"
#include "simulator/ptx/warp.hpp"

#include <bit>
#include <type_traits>
#include <utility>

namespace gangway::simulator::ptx {

/// A slot's bits above the width of the type that reads it mean nothing.
template <class T>
T from_bits(std::uint64_t bits) {
  if constexpr (std::is_same_v<T, bool>)
    return (bits & 1) != 0;
  else if constexpr (std::is_same_v<T, float>)
    return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  else if constexpr (std::is_same_v<T, double>)
    return std::bit_cast<double>(bits);
  else
    return static_cast<T>(bits);
}

/// Integers are extended by their sign, because a register may be wider than the type written to
/// it. Single-precision arithmetic has one NaN.
template <class T>
std::uint64_t to_bits(T value) {
  if constexpr (std::is_same_v<T, float>)
    return __builtin_isnan(value) ? 0x7fffffff : std::bit_cast<std::uint32_t>(value);
  else if constexpr (std::is_same_v<T, double>)
    return std::bit_cast<std::uint64_t>(value);
  else
    return static_cast<std::uint64_t>(value);
}

using LaneFunction = std::uint64_t (*)(std::uint64_t, std::uint64_t, std::uint64_t, Modifiers);

/// The sources and results of all lanes, running or not.
struct Rows {
  std::array<LaneValues, 3> sources;
  LaneValues results;
  Modifiers modifiers;
};

/// The long path, for sources that differ between the lanes. `on_rows` needs AVX2.
const Instruction *compute_each_lane(Warp &warp, const Instruction *instruction, int sources,
                                     LaneFunction function, void (*on_rows)(Rows &));

template <auto function>
struct Untyped;

template <class Result, class... Parameters, Result (*function)(Parameters...)>
struct Untyped<function> {
  static constexpr int sources = (0 + ... + !std::is_same_v<Parameters, Modifiers>);

  template <class T>
  static T argument(std::uint64_t bits, Modifiers modifiers) {
    if constexpr (std::is_same_v<T, Modifiers>)
      return modifiers;
    else
      return from_bits<T>(bits);
  }

  static std::uint64_t apply(std::uint64_t a, std::uint64_t b, std::uint64_t c,
                             Modifiers modifiers) {
    const std::uint64_t bits[] = {a, b, c, 0};
    return [&]<std::size_t... index>(std::index_sequence<index...>) {
      return to_bits(function(argument<Parameters>(bits[index], modifiers)...));
    }(std::index_sequence_for<Parameters...>{});
  }

  static void apply_to_rows(Rows &rows) {
    with_avx2([&rows] {
      const Modifiers modifiers = rows.modifiers;
      const auto &[a, b, c] = rows.sources;
      for (unsigned lane = 0; lane < warp_size; ++lane)
        rows.results[lane] = apply(a[lane], b[lane], c[lane], modifiers);
    });
  }
};

template <auto function>
const Instruction *compute(Warp &warp, const Instruction *instruction) {
  constexpr int count = Untyped<function>::sources;
  Registers &registers = warp.registers;
  const auto &[a, b, c, unused] = instruction->sources;
  if ((registers.varying(a) | (count > 1 ? registers.varying(b) : 0) |
       (count > 2 ? registers.varying(c) : 0)) != 0) [[unlikely]]
    return compute_each_lane(warp, instruction, count, Untyped<function>::apply,
                             Untyped<function>::apply_to_rows);
  registers.write(instruction->destination,
                  Untyped<function>::apply(registers.uniform(a), registers.uniform(b),
                                           registers.uniform(c), instruction->modifiers));
  return instruction + 1;
}

/// Calls `choose` with a value of the C++ type that stands for an integer or bit type.
template <class Choose>
Handler for_integer(Type type, Choose choose) {
  const bool is_signed = type.is_signed();
  switch (type.bytes) {
  case 1: return is_signed ? choose(std::int8_t{}) : choose(std::uint8_t{});
  case 2: return is_signed ? choose(std::int16_t{}) : choose(std::uint16_t{});
  case 4: return is_signed ? choose(std::int32_t{}) : choose(std::uint32_t{});
  default: return is_signed ? choose(std::int64_t{}) : choose(std::uint64_t{});
  }
}

template <class Choose>
Handler for_real(Type type, Choose choose) {
  return type == f32_type ? choose(float{}) : choose(double{});
}

template <class Choose>
Handler for_number(Type type, Choose choose) {
  return type.is_real() ? for_real(type, choose) : for_integer(type, choose);
}

/// Emits a statement of the form `opcode d, a, b, c`, given the type of each source.
void emit_plain(Translator &translator, Statement &statement, Handler handler,
                std::initializer_list<Type> sources, Modifiers modifiers = {});

} // namespace gangway::simulator::ptx
