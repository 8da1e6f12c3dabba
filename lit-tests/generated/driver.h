/// What the generated C and C++ programs call on the host. driver.f90 has the same for Fortran.
/// A `type` is `signed`, `unsigned` or `real` followed by the number of bits, such as `real64`.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/// Returns its argument, which the compiler of the caller then can't know.
long opaque(long value);

/// Fills an array with integers from -9 to 9, or from 0 if unsigned. The name seeds them.
void fill(const char *name, const char *type, int count, void *data);

/// Prints the name and the elements on one line.
void show(const char *name, const char *type, int count, const void *data);

#ifdef __cplusplus
}
#endif
