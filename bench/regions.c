// Times one of the six kinds of small region, once the device is warm. docs/performance.md
// describes them. Prints microseconds per region, or fails if a result is wrong or came from the
// host.

#include "cases/rows.h"

static const struct Case cases[] = {ROW_CASES, {0}};

static long read_number(const char *text, long least, long multiple, const char *complaint) {
  char *end;
  long value = strtol(text, &end, 10);
  if (*end != '\0' || value < least || value > 1000000000 || value % multiple != 0)
    fail(complaint);
  return value;
}

int main(int argc, char **argv) {
  if (argc != 3 && argc != 4)
    fail("usage: regions CASE REGIONS [TEAMS]");
  const struct Case *chosen = find_case(cases, argv[1]);
  long regions =
      read_number(argv[2], batch, batch, "REGIONS must be a multiple of 8, from 8 to 1000000000");
  size = argc == 4 ? read_number(argv[3], 1, 1, "TEAMS must be from 1 to 1000000000") : 0;
  // With it, the software devices skip kernels.
  const char *kernel_time = getenv("GANGWAY_SIM_KERNEL_TIME");
  results_are_junk = kernel_time && *kernel_time;
  require_device();

  call_if_set(chosen->open);
  double seconds = measure(chosen, 2L * batch, regions).seconds;
  call_if_set(chosen->close);
  printf("%.3f\n", 1e6 * seconds / (double)regions);
  return 0;
}
