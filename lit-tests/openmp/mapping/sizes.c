// Buffers from one byte to megabytes make the round trip intact.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

#include <string.h>

int main(void) {
  const size_t sizes[] = {1, 3, 255, 4097, 32767, 32768, 32769, 65537, 1 << 20, (5 << 20) + 1, 7};
  for (int turn = 0; turn < 11; turn++) {
    size_t size = sizes[turn];
    unsigned char *bytes = malloc(size + 1), *expected = malloc(size + 1);
    for (size_t i = 0; i <= size; i++)
      bytes[i] = expected[i] = (i + turn) % 251;
#pragma omp target map(tofrom : bytes[0 : size])
    {
      require_device();
      for (size_t i = 0; i < size; i += 4099)
        bytes[size - 1 - i] ^= 0xff;
    }
    for (size_t i = 0; i < size; i += 4099)
      expected[size - 1 - i] ^= 0xff;
    EXPECT(memcmp(bytes, expected, size + 1) == 0);
    free(bytes);
    free(expected);
  }
}
