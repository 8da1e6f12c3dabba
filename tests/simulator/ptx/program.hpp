/// The table of small programs, for what no single form shows: control flow, calls, barriers,
/// linking. A program is the body of a kernel that leaves a result in %d for each thread.
#pragma once

#include "tests/cuda_harness/driver.hpp"

#include <functional>

namespace gangway::instructions {

/// The result of a thread that ends before the end of the body.
inline constexpr std::uint32_t no_result = 0xeeeeeeee;
inline constexpr std::size_t program_memory_bytes = 4096;

struct Program {
  /// As for a form: the opcode under test, "/", and what is tested.
  std::string name;
  /// The body may read %thread (its number in the grid), %lane, %warp (its number in the grid) and
  /// %memory (the generic address of zeroed global memory). It may use %r0 to %r7 (.u32), %x0 to
  /// %x7 (.u64) and %p0 to %p3. %d starts as 0.
  std::string body;
  std::function<std::uint32_t(std::uint32_t thread)> result;
  harness::Shape shape = {.block = {32}};
  /// The first words of %memory afterwards.
  std::vector<std::uint32_t> memory;
  std::string declarations;
  /// Further modules to link with, without their preambles.
  std::vector<std::string> libraries;
  std::string preamble = harness::gcc_preamble;
  /// What the program prints.
  std::string output;
  /// Why a real GPU need not pass, if it need not.
  std::string software_only;

  /// Whole modules. The first has the kernel: program(results, memory).
  std::vector<std::string> sources() const;
};

std::vector<Program> branch_programs();
std::vector<Program> call_programs();
std::vector<Program> linking_programs();
std::vector<Program> synchronisation_programs();
std::vector<Program> environment_programs();

std::vector<Program> all_programs();

} // namespace gangway::instructions
