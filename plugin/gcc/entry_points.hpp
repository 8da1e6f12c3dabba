/// For the files that are compiled once for each target.
#pragma once

#include "plugin/gcc/face.hpp"

namespace gangway::gcc {

inline constexpr Target target = Target::GANGWAY_GCC_TARGET;

/// Set when the plugin is loaded.
inline Face &the_face = *gangway_private_gcc_face(target);

inline Face &face() { return the_face; }

} // namespace gangway::gcc
