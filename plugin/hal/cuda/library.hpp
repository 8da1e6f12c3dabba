#pragma once

#include "plugin/hal/cuda/api.hpp"
#include "plugin/os/vendor_library.hpp"

namespace gangway::cuda {

template <class Signature>
using Function = VendorFunction<Vendor::cuda, CUresult, Signature>;

/// libcuda.so.1, opened with dlopen and never closed. Immutable once open.
struct Library {
  Result<> open();

  /// The file that the loader chose; empty if it found none.
  std::string path;
  Labeller labeller;
  /// Its real name, size and time; empty if it can't be read. The driver itself tells only its CUDA
  /// version, which stays the same when its compiler is mended.
  std::string file_identity;
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name
#define GANGWAY_CUDA_MEMBER(name, parameters) Function<CUresult parameters> name{#name};
  GANGWAY_CUDA_FUNCTIONS(GANGWAY_CUDA_MEMBER)
  GANGWAY_CUDA_LATER_FUNCTIONS(GANGWAY_CUDA_MEMBER)
#undef GANGWAY_CUDA_MEMBER
};

} // namespace gangway::cuda
