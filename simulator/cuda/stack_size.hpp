#pragma once

#include "simulator/ptx/program.hpp"

namespace gangway::simulator::cuda {

/// The local memory that one thread of a kernel needs: the frames along its deepest chain of direct
/// calls within its own PTX text. Recursion counts once.
std::size_t stack_bytes_of(ptx::Function &kernel);

} // namespace gangway::simulator::cuda
