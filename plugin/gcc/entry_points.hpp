/// For the files that are compiled once for each target.
#pragma once

#include "plugin/gcc/face.hpp"

namespace gangway::gcc {

inline constexpr Target target = Target::GANGWAY_GCC_TARGET;

[[gnu::always_inline]] inline Face &face() {
  static Face *const instance = gangway_private_gcc_face(target);
  return *instance;
}

} // namespace gangway::gcc
