/// AMD code objects for tests, made by llvm-mc-19 and ld.lld-19.
#pragma once

#include <string>

namespace gangway::harness::hsa {

struct KernelText {
  std::string name;
  /// It finds the address of its arguments in s[0:1], and may use s0 to s31. `s_endpgm` is added.
  std::string body;
  unsigned argument_bytes = 0;
  unsigned group_bytes = 0;
  unsigned private_bytes = 0;
  unsigned vector_registers = 16;
};

/// A kernel's code and descriptor. Several may be joined into one source.
std::string source_of(const KernelText &kernel);

/// Why `assemble` can't work here, or nothing.
std::string missing_assembler();

/// The bytes of a linked code object for a target such as `gfx90a` or `gfx906:xnack-`. Throws the
/// tools' messages. Results are kept in the build tree, because many tests start a new process.
std::string assemble(const std::string &source, const std::string &target = "gfx90a");

} // namespace gangway::harness::hsa
