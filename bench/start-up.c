// The least that a program can offload. Its exit status says whether it had a device. The floor
// also replays its kernel, as that of the case `empty`.

#include <omp.h>

int main(void) {
#pragma omp target
  {
  }
  return omp_get_num_devices() > 0 ? 0 : 1;
}
