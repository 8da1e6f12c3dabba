#include "plugin/hal/hsa/staging_buffers.hpp"

namespace gangway::hsa {

Result<StagingBuffers::Buffer> StagingBuffers::take() {
  std::unique_lock lock(mutex_);
  if (idle_.empty() && count_ < limit_) {
    idle_.reserve(most_buffers);
    Result<std::byte *> made = pinned_.allocate(pool_, buffer_bytes, this);
    if (made) {
      ++count_;
      return Buffer(*made, {this});
    }
    if (made.error().cause != Cause::out_of_memory)
      return std::unexpected(std::move(made.error()));
    limit_ = count_;
  }
  has_idle_.wait(lock, [&] { return !idle_.empty() || count_ == 0; });
  if (idle_.empty())
    return Buffer(nullptr, {this});
  Buffer buffer(idle_.back(), {this});
  idle_.pop_back();
  return buffer;
}

void StagingBuffers::give_back(std::byte *buffer) {
  const std::scoped_lock lock(mutex_);
  idle_.push_back(buffer);
  has_idle_.notify_one();
}

Result<> StagingBuffers::close() {
  const std::scoped_lock lock(mutex_);
  limit_ = 0;
  has_idle_.notify_all();
  while (!idle_.empty()) {
    std::byte *const buffer = idle_.back();
    idle_.pop_back();
    --count_;
    GANGWAY_TRY(pinned_.release(buffer));
  }
  return {};
}

} // namespace gangway::hsa
