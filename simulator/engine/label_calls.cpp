// The functions that every software driver exports besides its vendor's.
#include "simulator/engine/kernel_check.hpp"

namespace gangway {

void gangway_private_label_data(std::uint64_t start, std::uint64_t bytes,
                                std::uint64_t host_address, const char *name) noexcept {
  if (simulator::Checks &checks = simulator::checks_of_this_driver();
      checks.are_wanted && bytes != 0)
    checks.labels.add(simulator::Labels::Data{{start, start + bytes}, host_address, name});
}

void gangway_private_label_stacks(const StackLayout *layout) noexcept {
  if (simulator::Checks &checks = simulator::checks_of_this_driver();
      checks.are_wanted && layout->count * layout->stride != 0)
    checks.labels.add(*layout);
}

} // namespace gangway
