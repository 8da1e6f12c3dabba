/// Puts a Failure into words for the user. Pure functions.
#pragma once

#include "plugin/status/failure.hpp"

namespace gangway {

/// The call, the code's name and number, and its meaning; or what Gangway found.
std::string cause_of(const Failure &failure);
/// The failure's own cure, or else the one from its code's table.
std::string cure_for(const Failure &failure);
/// The headline, with cause, details and cure on lines below it.
std::string explain(std::string_view headline, const Failure &failure);
/// A further line, which says where in the machine a GPU is. Empty without an address.
std::string gpu_line(Vendor vendor, int ordinal, std::string_view pci_address);

} // namespace gangway
