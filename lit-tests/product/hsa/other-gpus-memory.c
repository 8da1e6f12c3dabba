// GCC's plugin lets the runtime find out whose memory a copy names, so a program may copy to and
// from one GPU's block while another is its device.
// RUN: %compile -fno-openmp -fopenacc
// RUN: %run --devices 2 -- %t
// RUN: %run --devices 2 --no-peer-access -- %t
// RUN: %run --devices 2 --plain -- %t

#include "../openacc/Inputs/acc-check.h"

#include <string.h>

enum { most = 9 << 20 };

static int variable = 17;
#pragma acc declare copyin(variable)

int main(void) {
  acc_set_device_num(0, acc_device_radeon);
  char *block = acc_malloc(most + 1), *source = malloc(most), *result = malloc(most);
  int *its_variable = acc_deviceptr(&variable);
  acc_set_device_num(1, acc_device_radeon);
  int seen = 0;
  acc_memcpy_from_device(&seen, its_variable, sizeof seen);
  EXPECT(seen == 17);
  const size_t sizes[] = {1, 40 << 10, most, most, most, most};
  for (int turn = 0; turn < 6; turn++) {
    memset(source, turn + 1, sizes[turn]);
    acc_memcpy_to_device(block + 1, source, sizes[turn]);
    acc_memcpy_from_device(result, block + 1, sizes[turn]);
    EXPECT(memcmp(result, source, sizes[turn]) == 0);
  }
  acc_set_device_num(0, acc_device_radeon);
  int last = 0;
#pragma acc serial deviceptr(block) copyout(last)
  last = block[most] * ON_DEVICE;
  EXPECT(last == 6);
}
