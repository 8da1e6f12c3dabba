// 32 threads run a mix of regions over 2 devices, and check each result. Memory is measured after
// each of ten rounds, of which the first warms up. scripts/stress builds and runs it.
#include "footprint.h"

#include <gangway/gangway.h>
#include <pthread.h>

enum { threads = 32, devices = 2, rounds = 10, resident_length = 256, longest = 1 << 16 };

/// What may be added after the first round. It does not depend on the number of regions: queues,
/// their buffers and each thread's spare blocks are made when a busier moment first needs them,
/// and the software devices let some freed blocks of each size rest before they use them again.
static const struct Footprint most_growth = {
    .heap = 1 << 20, .resident = 32 << 20, .device = 256 << 10};

/// The software devices would spend most of the run starting threads that have no work.
#define TINY teams num_teams(1) thread_limit(1)

#pragma omp declare target
static long visits[threads];

static inline int is_on(int device) {
  return !omp_is_initial_device() && omp_get_device_num() == device;
}
#pragma omp end declare target

struct Worker {
  int number;
  unsigned seed;
  long regions;
  long visits[devices];
  /// What each device's copy of `resident` must hold.
  unsigned expected[devices][resident_length];
  unsigned resident[resident_length];
  unsigned buffer[longest];
};
static struct Worker workers[threads];
static unsigned table[resident_length];

static unsigned draw(struct Worker *worker) {
  worker->seed = worker->seed * 1664525 + 1013904223;
  return worker->seed >> 8;
}

// Each of these returns the number of regions that it ran.

static int scalars(struct Worker *worker, int device) {
  const unsigned value = draw(worker);
  unsigned result = 0;
#pragma omp target TINY device(device) map(from : result)
  result = value * 3 + is_on(device);
  EXPECT_EQUAL(result, value * 3 + 1);
  return 1;
}

/// They lie on both sides of the limits of read-ahead and of staging.
static const unsigned lengths[8] = {2, 7, 64, 300, 1000, 4000, 9000, longest};

static int array_of(unsigned length, struct Worker *worker, int device) {
  const unsigned key = draw(worker), at = key % length;
  unsigned *buffer = worker->buffer;
  for (unsigned i = 0; i < length; i++)
    buffer[i] = key + i;
#pragma omp target TINY device(device) map(tofrom : buffer[0 : length])
  buffer[at] += buffer[length - 1] * is_on(device);
  unsigned differences = 0;
  for (unsigned i = 0; i < length; i++)
    differences |= buffer[i] ^ (key + i + (i == at ? key + length - 1 : 0));
  EXPECT_EQUAL(differences, 0U);
  return 1;
}

static int array(struct Worker *worker, int device) {
  return array_of(lengths[draw(worker) % 8], worker, device);
}

static int resident_data(struct Worker *worker, int device) {
  const unsigned value = draw(worker), from = value % resident_length;
  const unsigned to = draw(worker) % resident_length;
  unsigned *resident = worker->resident, *expected = worker->expected[device];
  resident[from] = expected[from] = value;
#pragma omp target update device(device) to(resident[from : 1])
#pragma omp target TINY device(device) map(alloc : resident[0 : resident_length])
  resident[to] += resident[from] + is_on(device);
  expected[to] += value + 1;
#pragma omp target update device(device) from(resident[0 : resident_length])
  EXPECT(memcmp(resident, expected, sizeof worker->resident) == 0);
  return 1;
}

/// All threads map `table`, so it comes and goes with their regions.
static int shared_table(struct Worker *worker, int device) {
  const unsigned at = draw(worker) % resident_length;
  unsigned result = 0;
#pragma omp target TINY device(device) map(to : table) map(from : result)
  result = table[at] + is_on(device);
  EXPECT_EQUAL(result, at * at + 1);
  return 1;
}

static int variable(struct Worker *worker, int device) {
  const int number = worker->number;
  long result = 0;
#pragma omp target TINY device(device) map(from : result)
  result = visits[number] += is_on(device);
  EXPECT_EQUAL(result, ++worker->visits[device]);
  return 1;
}

static int reduction(struct Worker *worker, int device) {
  const unsigned key = draw(worker);
  unsigned sum = 0;
#pragma omp target teams distribute parallel for device(device) num_teams(2) thread_limit(2)       \
    reduction(+ : sum)
  for (unsigned i = 0; i < 8; i++)
    sum += key * is_on(device) + i;
  EXPECT_EQUAL(sum, 8 * key + 28);
  return 1;
}

static int own_memory(struct Worker *worker, int device) {
  const int host = omp_get_initial_device();
  const unsigned key = draw(worker);
  unsigned value = key, *block = omp_target_alloc(sizeof key << key % 12, device);
  EXPECT_EQUAL(omp_target_memcpy(block, &value, sizeof value, 0, 0, device, host), 0);
#pragma omp target TINY device(device) is_device_ptr(block)
  *block += is_on(device);
  EXPECT_EQUAL(omp_target_memcpy(&value, block, sizeof value, 0, 0, host, device), 0);
  omp_target_free(block, device);
  EXPECT_EQUAL(value, key + 1);
  return 1;
}

/// One on each device. The parallel region makes that safe under libgomp.
static int nowait_pair(struct Worker *worker, int first) {
  const unsigned key = draw(worker);
  unsigned *buffer = worker->buffer;
  // Before 19, libomp fails an assertion at the second such parallel region.
#if !defined(__clang__) || __clang_major__ >= 19
#pragma omp parallel num_threads(1)
#endif
  {
    for (int turn = 0; turn < devices; turn++) {
      const int device = (first + turn) % devices;
      buffer[device] = key;
#pragma omp target TINY device(device) map(tofrom : buffer[device : 1]) nowait
      buffer[device] += device + is_on(device);
    }
#pragma omp taskwait
  }
  for (int device = 0; device < devices; device++)
    EXPECT_EQUAL(buffer[device], key + device + 1);
  return devices;
}

static void work(struct Worker *worker, long until) {
  static int (*const mix[16])(struct Worker *, int) = {
      scalars,      scalars,       scalars,       array,         array,    array,
      array,        resident_data, resident_data, resident_data, variable, shared_table,
      shared_table, own_memory,    reduction,     nowait_pair};
  while (worker->regions < until) {
    const unsigned choice = draw(worker) >> 16;
    int (*kind)(struct Worker *, int) = mix[choice % 16];
    // libomp's threads spin while any task is unfinished, so pairs are few. The last region is single.
    if (kind == nowait_pair && (choice / 32 != 0 || worker->regions + 1 == until))
      kind = scalars;
    worker->regions += kind(worker, (int)(choice / 16 % devices));
  }
}

/// The software devices keep the registers of as many warps as ever ran at once. This region has
/// more than any moment of the run, so that their store is full before memory is measured.
static void fill_device(int device) {
  int count = 0;
#pragma omp target teams distribute parallel for device(device) reduction(+ : count)
  for (int i = 0; i < 8192; i++)
    count += is_on(device);
  EXPECT_EQUAL(count, 8192);
}

static long regions;
/// The workers and the main thread meet there before and after each round.
static pthread_barrier_t between_rounds;

static void *run_worker(void *own) {
  struct Worker *worker = own;
  for (int device = 0; device < devices; device++) {
#pragma omp target enter data device(device) map(to : worker -> resident[0 : resident_length])
  }
  // libomp takes 1 MiB at a thread's first task, and Gangway keeps a buffer of each size for it.
  for (int size = 0; size < 8; size++)
    array_of(lengths[size], worker, size % devices);
  nowait_pair(worker, 0);
  for (int round = 1; round <= rounds; round++) {
    pthread_barrier_wait(&between_rounds);
    work(worker, (regions * round / rounds + worker->number) / threads);
    pthread_barrier_wait(&between_rounds);
  }
  // It stays until the process ends, so that the last round is measured as the others are.
  for (;;)
    pause();
}

static void start_workers(void) {
  for (unsigned i = 0; i < resident_length; i++)
    table[i] = i * i;
  pthread_barrier_init(&between_rounds, NULL, threads + 1);
  for (int number = 0; number < threads; number++) {
    struct Worker *worker = &workers[number];
    worker->seed = worker->number = number;
    memset(worker->buffer, 1, sizeof worker->buffer);
    pthread_t thread;
    EXPECT_EQUAL(pthread_create(&thread, NULL, run_worker, worker), 0);
  }
}

int main(int count, char **arguments) {
  regions = count == 2 ? strtol(arguments[1], NULL, 10) : 0;
  EXPECT(regions > 0);
  EXPECT_EQUAL(omp_get_num_devices(), (int)devices);
  for (int device = 0; device < devices; device++)
    fill_device(device);
  start_workers();
  printf("%10s %12s %12s %12s %12s\n", "regions", "heap", "resident", "device", "idle in pool");
  struct Footprint start = {0};
  int is_flat = 1;
  for (int round = 1; round <= rounds; round++) {
    pthread_barrier_wait(&between_rounds);
    pthread_barrier_wait(&between_rounds);
    // How much the pool keeps, up to its limit, depends on how the threads happened to meet.
    const long with_pool = footprint(devices).device;
    gangway_trim();
    if (round == 1)
      start = footprint(devices);
    const struct Footprint growth = growth_since(start, devices);
    long done = 0;
    for (int number = 0; number < threads; number++)
      done += workers[number].regions;
    printf("%10ld %+12ld %+12ld %+12ld %12ld\n", done, growth.heap, growth.resident, growth.device,
           with_pool - start.device - growth.device);
    fflush(stdout);
    is_flat &= growth.heap <= most_growth.heap && growth.resident <= most_growth.resident &&
               growth.device <= most_growth.device;
  }
  printf("all results were right, and memory %s\n", is_flat ? "was flat" : "GREW");
  return !is_flat;
}
