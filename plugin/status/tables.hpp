/// The tables behind codes.hpp, one file for each vendor. Private to this folder.
#pragma once

#include "plugin/status/codes.hpp"

namespace gangway {

std::span<const Code> cuda_codes();
std::span<const Code> hsa_codes();
std::span<const Code> nvrtc_codes();
std::span<const Code> nccl_codes();

} // namespace gangway
