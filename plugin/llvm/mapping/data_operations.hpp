#pragma once

#include "plugin/llvm/libomp/ompt.hpp"
#include "plugin/runtime/offload_device.hpp"

namespace gangway::llvm {

/// Reports a device's failure, and aborts. A thread that the exit has overtaken is stopped instead,
/// since it must not change how the process ends.
[[noreturn]] void fail(const OffloadDevice &target, const Failure &failure);
bool is_overtaken_by_exit(const Failure &failure);

template <class T>
T or_abort(const OffloadDevice &target, Result<T> result) {
  if (!result)
    fail(target, result.error());
  return *std::move(result);
}

/// What one construct or routine does with the program's data on one device, of which an OMPT tool
/// is told. It lives on the stack of that call. A failure aborts, except in `allocate`.
struct DataOperations {
  OffloadDevice &target;
  ompt::Context tool;
  /// Null unless the construct is a target region.
  Region *region = nullptr;
  /// Whether items may share allocations and copies. A tool expects one of each for each item.
  bool may_combine = !target.device().is_plain() && !ompt::is_watching();

  /// `original` is the host's address of the item that the memory is for, if any.
  Result<DevicePointer> allocate(std::size_t bytes, std::uintptr_t original = 0);
  void release(DevicePointer memory);
  void upload(DevicePointer to, const void *from, std::size_t bytes);
  void download(void *to, DevicePointer from, std::size_t bytes);

  /// These share their waits if `may_combine` is set.
  void release(std::span<const DevicePointer> blocks);
  void upload(std::span<const Upload> pieces);
  void download(std::span<const Download> pieces);
  /// For a block of items that LLVM's runtime would each free without a wait for other libraries.
  void release_without_wait(DevicePointer memory);
};

} // namespace gangway::llvm
