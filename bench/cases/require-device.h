#pragma once

#include "serve.h"

#include <omp.h>

/// Fails unless regions run on a device, and so also starts it.
static void require_device(void) {
  enum { nowhere, host, device = 0x600d } place = nowhere;
#pragma omp target map(tofrom : place)
  place = omp_is_initial_device() ? host : device;
  if (place == host)
    fail("the regions would run on the host");
  expect(place == device);
}
