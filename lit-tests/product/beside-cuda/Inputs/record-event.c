#include "library.h"

/// As a timer does, on the default stream.
void record_event(void) {
  void *event = NULL;
  CUDA(cuEventCreate, (void **, unsigned), &event, 0);
  CUDA(cuEventRecord, (void *, void *), event, NULL);
}
