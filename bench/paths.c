// Repeats one way of moving data, for the part `paths`. docs/performance.md describes the cases.
// Prints the seconds of one repeat, or "can't: " and the reason why this runtime lacks the path.
// Fails if a result is wrong or came from the host.

#include "cases/mappings.h"

#ifndef __clang__
#include <openacc.h>
#endif

static void lacks(const char *reason) {
  printf("can't: %s\n", reason);
  exit(0);
}

/// Each repeat has data of its own.
static long stamp;

static void write_words(long *words, long count, long step) {
  stamp++;
  for (long at = 0; at < count; at += step)
    words[at] = stamp + at;
}

static void spoil_words(long *words, long count, long step) {
  for (long at = 0; at < count; at += step)
    words[at] = -1;
}

static void check_words(const long *words, long count, long step, long added) {
  for (long at = 0; at < count; at += step)
    expect(words[at] == stamp + at + added);
}

// Many small arrays

#define MAP_TO(n) map(to : array##n)
#define MAP_FROM(n) map(from : array##n)
#define TO(n) to(array##n)
#define FROM(n) from(array##n)

static void set_arrays(long value) {
  for (double *const *array = arrays; *array; array++)
    for (int i = 0; i < length; i++)
      (*array)[i] = (double)value;
}

static void run_enter_exit(long count) {
  for (long done = 0; done < count; done++) {
    set_arrays(++array_increments);
#pragma omp target enter data SIXTY_FOUR(MAP_TO)
    set_arrays(-1);
#pragma omp target exit data SIXTY_FOUR(MAP_FROM)
    check_arrays();
  }
}

static void run_update_many(long count) {
  for (long done = 0; done < count; done++) {
    set_arrays(++array_increments);
#pragma omp target update SIXTY_FOUR(TO)
    set_arrays(-1);
#pragma omp target update SIXTY_FOUR(FROM)
    check_arrays();
  }
}

// One block of `size` bytes

enum { page_words = 512 };
static long *block;

static long block_words(void) { return size / (long)sizeof *block; }

static void open_block(void) { block = allocate(size); }

static void open_mapped_block(void) {
  long *words = block = allocate(size);
#pragma omp target enter data map(alloc : words[0 : block_words()])
}

static void run_round_trip(long count) {
  long *words = block, n = block_words(), step = n > page_words ? page_words : 1;
  for (long done = 0; done < count; done++) {
    write_words(words, n, step);
#pragma omp target update to(words[0 : n])
    spoil_words(words, n, step);
#pragma omp target update from(words[0 : n])
    check_words(words, n, step, 0);
  }
}

static void run_hundred_updates(long count) { run_round_trip(50 * count); }

static void run_mapped(long count) {
  long *words = block, n = block_words();
  for (long done = 0; done < count; done++) {
    write_words(words, n, page_words);
#pragma omp target map(tofrom : words[0 : n])
    for (long at = 0; at < n; at += page_words)
      words[at]++;
    check_words(words, n, page_words, 1);
  }
}

// Device memory routines

static void *on_first, *on_second;

static void *allocate_on(int device) {
  void *memory = omp_target_alloc(size, device);
  if (!memory)
    fail("a device is missing, or out of memory");
  return memory;
}

static void open_peers(void) {
  open_block();
  on_first = allocate_on(0);
  on_second = allocate_on(1);
  write_words(block, block_words(), page_words);
  expect(omp_target_memcpy(on_first, block, size, 0, 0, 0, omp_get_initial_device()) == 0);
}

static void run_peers(long count) {
  for (long done = 0; done < count; done++)
    if (omp_target_memcpy(on_second, on_first, size, 0, 0, 1, 0) != 0)
      lacks("`omp_target_memcpy` refuses");
}

static void close_peers(void) {
  spoil_words(block, block_words(), page_words);
  expect(omp_target_memcpy(block, on_second, size, 0, 0, omp_get_initial_device(), 1) == 0);
  check_words(block, block_words(), page_words, 0);
}

static void open_rectangle(void) {
  open_block();
  on_first = allocate_on(0);
}

/// The left half of each row goes up and comes back.
static void run_rectangle(long count) {
  enum { width = 64 };
  const int host = omp_get_initial_device();
  const size_t height = block_words() / width;
  const size_t whole[] = {height, width}, half[] = {height, width / 2}, origin[] = {0, 0};
  for (long done = 0; done < count; done++) {
    write_words(block, block_words(), 1);
    expect(omp_target_memcpy_rect(on_first, block, sizeof *block, 2, half, origin, origin, whole,
                                  whole, 0, host) == 0);
    for (size_t row = 0; row < height; row++)
      spoil_words(block + row * width, width / 2, 1);
    expect(omp_target_memcpy_rect(block, on_first, sizeof *block, 2, half, origin, origin, whole,
                                  whole, host, 0) == 0);
    check_words(block, block_words(), 1, 0);
  }
}

#ifdef __clang__

enum { record_count = 1000, record_words = 8 };
static struct Record {
  long count, *words;
} records[record_count];
#pragma omp declare mapper(struct Record record) map(record, record.words[0 : record.count])

static void open_records(void) {
  for (int index = 0; index < record_count; index++)
    records[index] = (struct Record){record_words, allocate(record_words * sizeof(long))};
}

static void run_mapper(long count) {
  for (long done = 0; done < count; done++) {
#pragma omp target map(tofrom : records[0 : record_count])
    for (int index = 0; index < record_count; index++)
      records[index].words[record_words - 1] += index;
    stamp++;
    for (int index = 0; index < record_count; index++)
      expect(records[index].words[record_words - 1] == stamp * index);
  }
}

void *llvm_omp_target_alloc_shared(size_t bytes, int device);
void llvm_omp_target_free_shared(void *memory, int device);

static void run_shared(long count) {
  for (long done = 0, n = block_words(); done < count; done++) {
    long *words = llvm_omp_target_alloc_shared(size, 0);
    if (!words)
      lacks("the allocation fails");
    write_words(words, n, page_words);
#pragma omp target is_device_ptr(words)
    for (long at = 0; at < n; at += page_words)
      words[at]++;
    check_words(words, n, page_words, 1);
    llvm_omp_target_free_shared(words, 0);
  }
}

#else

static void open_openacc(void) {
  open_block();
  acc_create(block, size);
  if (acc_get_device_type() == acc_device_host)
    fail("OpenACC would run on the host");
}

/// Eight pieces go up and come back, in one queue.
static void run_openacc(long count) {
  enum { pieces = 8, queue = 1 };
  const long piece_words = block_words() / pieces;
  for (long done = 0; done < count; done++) {
    write_words(block, block_words(), 1);
    for (long piece = 0; piece < pieces; piece++)
      acc_update_device_async(block + piece * piece_words, size / pieces, queue);
    acc_wait(queue);
    spoil_words(block, block_words(), 1);
    for (long piece = 0; piece < pieces; piece++)
      acc_update_self_async(block + piece * piece_words, size / pieces, queue);
    acc_wait(queue);
    check_words(block, block_words(), 1, 0);
  }
}

#endif

static const struct Case cases[] = {
    MAPPING_CASES,
    {"enter-exit", .run = run_enter_exit},
    {"update-many", open_arrays, .run = run_update_many},
    {"hundred-updates", open_mapped_block, .run = run_hundred_updates},
    {"round-trip", open_mapped_block, .run = run_round_trip},
    {"mapped", open_block, .run = run_mapped},
    {"peers", open_peers, .run = run_peers, .close = close_peers},
    {"rectangle", open_rectangle, .run = run_rectangle},
#ifdef __clang__
    {"mapper", open_records, .run = run_mapper},
    {"shared", .run = run_shared},
#else
    {"openacc", open_openacc, .run = run_openacc},
#endif
    {0}};

int main(int argc, char **argv) {
  if (argc != 5)
    fail("usage: paths CASE BYTES WARM_UP REPEATS");
  const struct Case *chosen = find_case(cases, argv[1]);
  size = atol(argv[2]);
  long warm_up = atol(argv[3]), repeats = atol(argv[4]);
  // libgomp's OpenACC refuses a device that OpenMP has started.
  if (strcmp(chosen->name, "openacc") != 0)
    require_device();
  call_if_set(chosen->open);
  double seconds = measure(chosen, warm_up, repeats).seconds;
  call_if_set(chosen->close);
  printf("%.9f\n", seconds / (double)repeats);
  return 0;
}
