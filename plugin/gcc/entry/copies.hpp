/// Serves the calls of `omp_target_memcpy` and its kin that libgomp would do badly. It refuses a
/// copy between two devices, except that from 14 a rectangle goes through the host, row by row.
/// Before 14 it copies every rectangle row by row. No plugin is told of either.
#pragma once

#include "plugin/gcc/libgomp/libgomp.hpp"
#include "plugin/interpose/call.hpp"

namespace gangway::gcc {

/// Makes an OpenMP routine of the kind `copy`, or passes it on, and gives its result. Call it
/// inside the routine's Construct.
interpose::Word run_copy(const interpose::Call &call, const Libgomp &libgomp);

} // namespace gangway::gcc
