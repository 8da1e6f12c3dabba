/// Wraps a form in a kernel for one warp: kernel(cases, results, global cells).
#pragma once

#include "tests/simulator/ptx/form.hpp"

namespace gangway::instructions {

/// One way to present operands to a form. An interpreter may have a path of its own for each.
struct Arrangement {
  enum class Masking { none, guard, branch };

  /// Bit n is set if operand n differs between lanes. In row r such an operand comes from case
  /// 32 r + lane; any other comes from case r, through an address that no lane number has touched.
  unsigned varying = 0;
  Masking masking = Masking::none;
  /// The operand whose register is also the destination, or -1.
  int in_place = -1;
  std::size_t rows = 0;

  bool varies(std::size_t operand) const { return (varying >> operand & 1) != 0; }
  /// Lanes 0 and 31 are among those that a mask leaves out.
  std::uint32_t members() const { return masking == Masking::none ? 0xffffffff : 0x6d3ac5f6; }
  std::string description() const;
};

/// The rows of an arrangement that does not go through every case.
inline constexpr std::size_t sample_rows = 6;
/// What %d holds beforehand, and so afterwards in a lane that is left out.
inline constexpr Bits untouched = 0x5b5b5b5b5b5b5b5b;
inline constexpr std::size_t cell_bytes = 32;

std::vector<Arrangement> arrangements_for(const Form &form, std::size_t case_count);

/// The kernel's text, without preamble or declarations. It writes one 64-bit result for each lane
/// of each row of each arrangement, in that order.
std::string kernel_for(const Form &form, const std::vector<Arrangement> &arrangements,
                       const std::string &name);

} // namespace gangway::instructions
