#include "plugin/llvm/mapping/data_operations.hpp"

#include "plugin/llvm/mapping/items.hpp"
#include "plugin/process/shutdown.hpp"

namespace gangway::llvm {

using ompt::DataKind;
using ompt::DataOperation;
using Operation = ompt::Scope<DataOperation>;

bool is_overtaken_by_exit(const Failure &failure) {
  return failure.cause == Cause::exiting && shutdown::is_other_thread();
}

void fail(const OffloadDevice &target, const Failure &failure) {
  if (is_overtaken_by_exit(failure))
    shutdown::hold(ExitMode::abort);
  fatal_exit(ExitMode::abort, target.explain_fatal(failure));
}

Result<DevicePointer> DataOperations::allocate(std::size_t bytes, HostAddress original) {
  Operation operation(
      tool, {DataKind::allocate, original, DataOperation::host, 0, target.number(), bytes});
  Result<DevicePointer> memory = target.device().allocator.allocate(bytes, region);
  operation.event.to = address_of(memory.value_or(DevicePointer::null));
  return memory;
}

void DataOperations::release(DevicePointer memory) {
  const Operation operation(
      tool, {DataKind::release, address_of(memory), target.number(), 0, DataOperation::nowhere, 0});
  or_abort(target, target.device().allocator.release(memory, region));
}

void DataOperations::upload(DevicePointer to, const void *from, std::size_t bytes) {
  const Operation operation(tool, {DataKind::to_device, host_address(from), DataOperation::host,
                                   address_of(to), target.number(), bytes});
  or_abort(target, target.device().transfers.upload(to, from, bytes, region));
}

void DataOperations::download(void *to, DevicePointer from, std::size_t bytes) {
  const Operation operation(tool, {DataKind::from_device, address_of(from), target.number(),
                                   host_address(to), DataOperation::host, bytes});
  or_abort(target, target.device().transfers.download(to, from, bytes, region));
}

void DataOperations::release(std::span<const DevicePointer> blocks) {
  if (may_combine) {
    or_abort(target, target.device().allocator.release(blocks, region));
    return;
  }
  for (const DevicePointer block : blocks)
    release(block);
}

void DataOperations::upload(std::span<const Upload> pieces) {
  if (may_combine && pieces.size() > 1) {
    or_abort(target, target.device().transfers.upload(pieces, region));
    return;
  }
  for (const Upload &piece : pieces)
    upload(piece.to, piece.from, piece.bytes);
}

void DataOperations::download(std::span<const Download> pieces) {
  if (may_combine && pieces.size() > 1) {
    or_abort(target, target.device().transfers.download(pieces, region));
    return;
  }
  for (const Download &piece : pieces)
    download(piece.to, piece.from, piece.bytes);
}

void DataOperations::release_without_wait(DevicePointer memory) {
  const Operation operation(
      tool, {DataKind::release, address_of(memory), target.number(), 0, DataOperation::nowhere, 0});
  Allocator &allocator = target.device().allocator;
  DeviceLock lock(target.device().mutex);
  allocator.pool(lock).retire(memory);
  const Result<> settled =
      allocator.pool(lock).is_over_limit() ? allocator.settle_pool(lock) : Result<>{};
  lock.unlock();
  or_abort(target, settled);
}

} // namespace gangway::llvm
