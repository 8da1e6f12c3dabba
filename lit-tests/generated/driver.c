// The `main` of an executable of generated programs. It runs those whose seeds are its arguments,
// and prints `end SEED` after each one's results.
#include "driver.h"

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

// Each type, with the type and the format in which it is printed.
#define FOR_EACH_TYPE(X)                                                                           \
  X("signed8", int8_t, long, " %ld")                                                               \
  X("signed16", int16_t, long, " %ld")                                                             \
  X("signed32", int32_t, long, " %ld")                                                             \
  X("signed64", int64_t, long, " %ld")                                                             \
  X("unsigned8", uint8_t, unsigned long, " %lu")                                                   \
  X("unsigned16", uint16_t, unsigned long, " %lu")                                                 \
  X("unsigned32", uint32_t, unsigned long, " %lu")                                                 \
  X("unsigned64", uint64_t, unsigned long, " %lu")                                                 \
  X("real32", float, double, " %.17g")                                                             \
  X("real64", double, double, " %.17g")

long opaque(long value) { return value; }

void fill(const char *name, const char *type, int count, void *data) {
  uint32_t state = count;
  for (const char *letter = name; *letter; letter++)
    state = state * 31 + *letter;
  int least = type[0] == 'u' ? 0 : -9;
#define FILL(text, Stored, Printed, format)                                                        \
  for (int i = 0, end = strcmp(type, text) == 0 ? count : 0; i < end; i++) {                       \
    state = state * 1664525 + 1013904223;                                                          \
    ((Stored *)data)[i] = (Stored)(least + (int)(state >> 16) % (10 - least));                     \
  }
  FOR_EACH_TYPE(FILL)
}

void show(const char *name, const char *type, int count, const void *data) {
  printf("%s", name);
  // Adding 0 takes the sign off a zero, which may depend on the order of a reduction.
#define SHOW(text, Stored, Printed, format)                                                        \
  for (int i = 0, end = strcmp(type, text) == 0 ? count : 0; i < end; i++)                         \
    printf(format, (Printed)((const Stored *)data)[i] + 0);
  FOR_EACH_TYPE(SHOW)
  printf("\n");
}

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) {
    char name[64];
    snprintf(name, sizeof name, "seed%s_main", argv[i]);
    void (*program)(void) = (void (*)(void))dlsym(RTLD_DEFAULT, name);
    if (!program) {
      fprintf(stderr, "%s has no program with the seed %s\n", argv[0], argv[i]);
      return 2;
    }
    program();
    printf("end %s\n", argv[i]);
    fflush(stdout);
  }
}
