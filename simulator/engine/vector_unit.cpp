#include "simulator/engine/vector_unit.hpp"

// The header is written for C, and g++ alone knows this name in C++.
#ifdef __clang__
#define _Bool bool
#endif
#include <sys/platform/x86.h>

namespace gangway::simulator {

const bool host_has_avx2 = CPU_FEATURE_ACTIVE(AVX2) && CPU_FEATURE_ACTIVE(FMA) &&
                           CPU_FEATURE_ACTIVE(BMI1) && CPU_FEATURE_ACTIVE(BMI2) &&
                           CPU_FEATURE_ACTIVE(POPCNT);

} // namespace gangway::simulator
