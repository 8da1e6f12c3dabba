#pragma once

#include "plugin/hal/backend.hpp"
#include "plugin/hal/cuda/library.hpp"

namespace gangway::cuda {

/// The context in which one GPU's work is done, and which context each thread has current. Both
/// follow the stock runtime, since the CUDA runtime, cuBLAS and MPI take their GPU from the thread.
/// Thread-safe.
class Context {
public:
  /// The GPU's primary context. For libgomp, one that the thread has made on that GPU instead.
  static Result<Context> open(const Library &library, CUdevice device, StockRuntime stock);
  Result<> close() const;

  /// Makes the context current. True if `detach` must follow.
  Result<bool> attach(Attachment attachment) const;
  Result<> detach() const;
  bool is_reset() const;

  CUcontext handle() const { return handle_; }

private:
  Context(const Library &library, CUdevice device, StockRuntime stock)
      : library_(library), device_(device), stock_(stock) {}

  Result<bool> switch_to(Attachment attachment) const;
  Result<> check_not_reset() const;
  Result<bool> is_primary_active() const;
  bool is_thread_on_this_gpu() const;

  const Library &library_;
  CUdevice device_;
  StockRuntime stock_;
  CUcontext handle_ = nullptr;
  bool is_primary_ = true;
  /// A primary context keeps its handle through a reset, but not this. Empty before CUDA 12.
  std::optional<unsigned long long> id_;
};

} // namespace gangway::cuda
