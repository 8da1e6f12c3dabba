/// Reverse offload: a kernel asks the host to run a region, and waits.
#pragma once

#include "plugin/gcc/libgomp/libgomp.hpp"
#include "plugin/hal/backend.hpp"

#include <atomic>

namespace gangway::gcc {

struct ReverseRequest {
  std::uint64_t function;
  std::uint64_t count;
  std::uint64_t addresses;
  std::uint64_t sizes;
  std::uint64_t kinds;
  std::int32_t device_number;

  /// libgomp copies the region's data through the plugin, on this thread.
  void serve(const Libgomp &libgomp) const;
};

/// Where an image's kernels on an NVIDIA GPU leave such a request, one at a time. Thread-safe.
class Mailbox final : public HostRpc {
public:
  /// The memory must be pinned, and have room for a request.
  Mailbox(std::byte *memory, const Libgomp &libgomp)
      : request_(*new(memory) ReverseRequest{}), libgomp_(libgomp) {}

  std::byte *memory() const { return reinterpret_cast<std::byte *>(&request_); }
  Result<bool> poll() override;

private:
  ReverseRequest &request_;
  const Libgomp &libgomp_;
  std::atomic<bool> is_served_{false};
};

} // namespace gangway::gcc
