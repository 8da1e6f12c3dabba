// Exits with 0 only if its region ran on a device. With -DLIBRARY it has no `main`.
#include <omp.h>

#ifdef REQUIRES
#pragma omp requires REQUIRES
#endif

#ifdef INDIRECT
int one(void) { return 1; }
#pragma omp declare target enter(one) indirect
#endif

#ifdef LIBRARY
int ran_on_host(void) {
#else
int main(void) {
#endif
  int on_host = 1;
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();
  return on_host;
}
