/// Answers from the calling thread's stack what libgomp does not tell a plugin.
#pragma once

#include "plugin/gcc/face.hpp"

namespace gangway::gcc {

/// True if the call came directly from the function that starts at this address.
bool is_called_by(Caller caller, const void *function);

/// Where the innermost active call of that function will return to. Null if there is none.
const void *find_caller_of(const void *function);

/// True if the libgomp function that made the `earlier` call has not returned, and the `present`
/// call comes from below it. The rest of a region ends with no call to the plugin when another
/// thread keeps its data mapped, and a later `target update` must not be taken for part of it.
bool is_within_same_construct(Caller earlier, Caller present);

} // namespace gangway::gcc
