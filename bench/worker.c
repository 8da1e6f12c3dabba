// Serves every OpenMP case to bench/run. The option --junk-results is for a driver or a runtime
// that does no work.

#include "cases/copies.h"
#include "cases/kernels.h"
#include "cases/mappings.h"
#include "cases/rows.h"

static void map_words(void) {
  long *block = words;
#pragma omp target enter data map(alloc : block[0 : word_count()])
}

static void unmap_words(void) {
  long *block = words;
#pragma omp target exit data map(release : block[0 : word_count()])
}

static void upload_words(long count) {
  long *block = words, n = word_count();
  for (long done = 0; done < count; done++) {
#pragma omp target update to(block[0 : n])
  }
}

static void download_words(long count) {
  long *block = words, n = word_count();
  for (long done = 0; done < count; done++) {
#pragma omp target update from(block[0 : n])
  }
}

static const struct Case cases[] = {ROW_CASES, MAPPING_CASES, COPY_CASES, KERNEL_CASES, {0}};

int main(int argc, char **argv) {
  results_are_junk = argc == 2 && strcmp(argv[1], "--junk-results") == 0;
  require_device();
  serve(cases);
  return 0;
}
