/// AMD code objects: which GPUs one fits, and what it defines.
#pragma once

#include "formats/elf/reader.hpp"

#include <optional>
#include <span>
#include <string>

namespace gangway::image {

/// A processor and its two modes, for which code is built or in which a GPU runs.
struct AmdTarget {
  /// `any` is code that suits both settings, or a GPU that lacks the feature.
  enum class Mode { any, off, on };

  std::string processor; ///< such as `gfx90a` or `gfx9-generic`
  Mode xnack = Mode::any;
  Mode sram_ecc = Mode::any;

  /// Reads an ISA's name, such as `amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-`.
  static AmdTarget parse(std::string_view name);
  /// Reads the header of an ELF file; empty if the file is not AMD's.
  static std::optional<AmdTarget> of_file(std::string_view bytes);

  /// Such as `gfx90a:sramecc+:xnack-`.
  std::string name() const;
  /// Whether code for this target runs on a GPU with one of these ISAs.
  bool runs_on(std::span<const std::string> instruction_sets) const;
  /// How many waves of 64 lanes a work-group can have, if each needs this many registers. They must
  /// all fit in one compute unit, which is how GCC's code runs on RDNA too.
  int waves_in_work_group(int vector_registers) const;
  /// The most scratch memory that ROCr gives a lane.
  std::uint32_t most_private_bytes(std::uint32_t wave_size) const;
};

/// A linked code object in memory. Every read is checked against the bytes, which may go on beyond
/// the file's end, and must outlive this. Immutable.
class AmdCodeObject {
public:
  /// Empty if the bytes don't start with one, or it exceeds the budget, which by default is that
  /// of the bytes.
  static std::optional<AmdCodeObject> at(std::string_view bytes);
  static std::optional<AmdCodeObject> at(std::string_view bytes, formats::ReadBudget &budget);

  const AmdTarget &target() const { return target_; }
  /// Empty unless the loader will find this symbol.
  std::optional<std::uint64_t> size_of(std::string_view name) const;
  /// Whether GCC made it for libgomp. HIP's code objects are not, of which a program may hold any
  /// number.
  bool is_libgomps() const { return size_of("_init_array.kd").has_value(); }
  /// The major version of the GCC that made it; 0 if it does not say.
  int gcc_release() const;

private:
  AmdTarget target_;
  std::vector<formats::elf::Symbol> symbols_;
  std::string_view comment_;
};

} // namespace gangway::image
