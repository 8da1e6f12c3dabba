/// The tables behind codes.hpp, one file for each vendor. Private to this folder.
#pragma once

#include "plugin/status/codes.hpp"

namespace gangway {

std::span<const Code> cuda_codes();

} // namespace gangway
