#include "plugin/gcc/kernel_abi/mailbox.hpp"
#include "plugin/gcc/libgomp/construct.hpp"
#include <utility>

namespace gangway::gcc {

void ReverseRequest::serve(const Libgomp &libgomp) const {
  // The kernel goes on once this returns, so no upload may stay in flight as part of a region.
  Construct *const construct = Construct::current();
  const Device *const device =
      construct != nullptr ? std::exchange(construct->region_device, nullptr) : nullptr;
  libgomp.run_on_host(function, count, addresses, sizes, kinds, device_number, nullptr, nullptr,
                      nullptr);
  if (construct != nullptr)
    construct->region_device = device;
}

Result<bool> Mailbox::poll() {
  if (is_served_.exchange(true))
    return false;
  const std::atomic_ref function(request_.function);
  const bool has_request = function.load(std::memory_order_acquire) != 0;
  if (has_request) {
    request_.serve(libgomp_);
    function.store(0, std::memory_order_release);
  }
  is_served_ = false;
  return has_request;
}

} // namespace gangway::gcc
