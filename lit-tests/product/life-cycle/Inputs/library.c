// A library with an image, a device variable, and unless LAZY is set, data that is mapped for as
// long as it is open.
#include "regions.h"

static int calls;
int offset;
#pragma omp declare target to(calls, offset)

static struct Tally tally;

static int is_asked(const char *name) { return getenv(name) != NULL; }

static void set_offset(void) {
  offset = 100;
#pragma omp target update to(offset)
}

__attribute__((constructor)) static void open_library(void) {
  if (is_asked("LAZY"))
    return;
  if (is_asked("UPDATE_AT_ONCE"))
    set_offset();
  keep(&tally);
  if (is_asked("UPDATE_IN_CONSTRUCTOR"))
    set_offset();
  if (is_asked("REGION_IN_CONSTRUCTOR"))
    CHECK(count(&tally), on_device);
}

__attribute__((destructor)) static void close_library(void) {
  if (is_asked("LAZY"))
    return;
  if (is_asked("REGION_IN_DESTRUCTOR"))
    CHECK(count(&tally), on_device);
  drop(&tally);
}

/// Returns how often it has run on that device since the library was opened. On the host, or
/// without its constructor's update, it returns 0.
int next_call(int device) {
  const int expected_offset = offset;
  int number = 0;
#pragma omp target device(device) map(from : number)
  number = place() == on_device && omp_get_device_num() == device && offset == expected_offset
               ? ++calls
               : 0;
  return number;
}
