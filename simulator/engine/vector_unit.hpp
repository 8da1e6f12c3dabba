/// Loops over lanes are written once, in plain C++, and compiled both for any x86-64 and for AVX2.
#pragma once

#include <array>

/// Marks a loop whose passes touch nothing of each other's.
#ifdef __clang__
#define GANGWAY_LANES_ARE_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define GANGWAY_LANES_ARE_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace gangway::simulator {

/// False on an older processor, and with GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2.
[[gnu::visibility("hidden")]] extern const bool host_has_avx2;

/// Entry n has bit n. In a loop that tests or builds a mask of lanes, this stands in for a shift,
/// which would keep the loop from the vector unit.
template <class Word>
alignas(32) inline constexpr std::array<Word, 32> single_bits = [] {
  std::array<Word, 32> bits{};
  for (unsigned bit = 0; bit < bits.size(); ++bit)
    bits[bit] = Word{1} << bit;
  return bits;
}();

/// Calls `body`, which is compiled for AVX2 with all that it can inline. Needs `host_has_avx2`.
template <class Body>
[[gnu::target("avx2,fma,bmi,bmi2,popcnt"), gnu::flatten, gnu::noinline]] auto with_avx2(Body body) {
  return body();
}

template <class Body>
[[gnu::flatten, gnu::noinline]] auto without_avx2(Body body) {
  return body();
}

/// Calls `body` in the best form that the host can run.
template <class Body>
auto on_vector_unit(Body body) {
  return host_has_avx2 ? with_avx2(body) : without_avx2(body);
}

} // namespace gangway::simulator
