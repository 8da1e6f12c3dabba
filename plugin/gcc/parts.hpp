/// The parts of a face besides OpenMP's regions and data. The devices must outlive them.
#pragma once

#include "plugin/gcc/devices.hpp"

namespace gangway::gcc {

std::unique_ptr<OpenAccFace> make_openacc_face(Devices &devices);
std::unique_ptr<MemoryFace> make_memory_face(Devices &devices);
std::unique_ptr<InteropFace> make_interop_face(Devices &devices);

} // namespace gangway::gcc
