/// Tells what one of Clang's device images is, from its bytes.
#pragma once

#include "plugin/image/amd_code.hpp"
#include "plugin/status/codes.hpp"

namespace gangway::image {

struct Symbol {
  std::string_view name;
  std::uint64_t size = 0;
  /// The initial value; empty if the image has none.
  std::string_view contents;
  bool is_weak = false;
};

/// One device image. It holds views of the bytes, which must outlive it. Threads may share it.
struct LlvmImage {
  enum class Kind { cubin, ptx, amdgpu, x86_64, bitcode, beyond_budget, unknown };

  /// Takes a bare image, or one in LLVM's offload container.
  static LlvmImage identify(std::string_view bytes);

  Kind kind = Kind::unknown;
  /// The image itself, without its container.
  std::string_view bytes;
  bool was_in_container = false;
  /// The compute capability of a cubin or PTX, such as 80.
  int capability = 0;
  std::optional<AmdTarget> amd_target;
  /// What the image defines, sorted by name. Symbols of PTX have no size or contents.
  std::vector<Symbol> symbols;

  /// Empty unless the image is for a GPU.
  std::optional<Vendor> vendor() const;
  /// Such as `sm_80`, `gfx90a`, `x86-64` or `LLVM bitcode`.
  std::string architecture() const;
  /// Null if the image defines no such symbol.
  const Symbol *find(std::string_view name) const;
  /// Whether it uses LLVM's C library for GPUs, which needs a server on the host.
  bool needs_libc_server() const;
  /// A symbol that only AMD's fork of LLVM makes, and only its runtime obeys. Null if it has none.
  const Symbol *mark_of_amds_fork() const;
};

/// Takes the section `.llvm.offloading` of a linked program, which is a row of containers.
std::vector<std::string_view> images_in(std::string_view containers);

} // namespace gangway::image
