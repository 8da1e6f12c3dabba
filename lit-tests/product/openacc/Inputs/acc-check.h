/// What the OpenACC programs check with.
#pragma once

#include <openacc.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition)                                                                          \
  ((condition) ? (void)0                                                                           \
               : (fprintf(stderr, "line %d: %s is false\n", __LINE__, #condition), exit(1)))

/// Inside a region: 1 on a device, and 0 on the host.
#define ON_DEVICE (acc_on_device(acc_device_not_host) ? 1 : 0)
