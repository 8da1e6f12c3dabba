#pragma once

#include "plugin/hal/cuda/api.hpp"
#include "plugin/os/vendor_library.hpp"

namespace gangway::cuda {

/// A driver function whose result can only be had as a Result.
template <class Signature>
class Function;

template <class... Parameters>
class Function<CUresult(Parameters...)> {
public:
  explicit Function(const char *name) : name_(name) {}

  const char *name() const { return name_; }
  bool is_bound() const { return address_ != nullptr; }
  void bind(void *address) { address_ = reinterpret_cast<CUresult (*)(Parameters...)>(address); }

  [[nodiscard]] Result<> operator()(Parameters... arguments) const {
    const CUresult code = address_(arguments...);
    if (code == CUDA_SUCCESS) [[likely]]
      return {};
    return failure(code);
  }

  /// For a call that asks whether work has finished.
  [[nodiscard]] Result<bool> is_ready(Parameters... arguments) const {
    const CUresult code = address_(arguments...);
    if (code == CUDA_SUCCESS || code == CUDA_ERROR_NOT_READY)
      return code == CUDA_SUCCESS;
    return std::unexpected(failure(code).error());
  }

private:
  Result<> failure(CUresult code) const {
    const std::string_view name = name_;
    return std::unexpected(
        Failure::from_code(Vendor::cuda, code, name.substr(0, name.rfind("_v2"))));
  }

  const char *name_;
  CUresult (*address_)(Parameters...) = nullptr;
};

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
