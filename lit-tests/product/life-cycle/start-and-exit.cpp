// Regions before `main` and after it, and threads that the exit overtakes. CASE names the case.
// RUN: %compile
// RUN: export FATAL_STATUS=%if clang %{134%} %else %{1%}
// RUN: is() { local case=$1; shift; CASE=$case %expect "$@"; }
// RUN: stock_is_wrong() { { CASE=$1 timeout 60 %{run-stock} -- %t || true; } >stock.txt; grep -m 1 'wrong answer' stock.txt; }
//
// Handlers that are older than the first device construct run after libgomp has closed its devices,
// and after NVIDIA's driver has shut down. Only Clang on HSA still has a device then.
// RUN: %if clang && hsa %{ late=device lost=device why=!. %} \
// RUN:   %else %{ late=host+warning lost=fatal why='the process is exiting' %}
//
// Such a handler joins a thread that needs lost data. That takes some seconds of sleep to tell.
// RUN: mkdir joined; (cd joined && is joined-with-data $lost %if gcc || cuda %{ "exit can't finish" %} -- %run -- %t) & joined=$!
// RUN: mkdir endless; (cd endless && is endless-region device -- %run -- %t) & endless=$!
//
// GCC registers an image after its object's constructors, so libgomp runs their regions on the host,
// and says nothing to the plugin. That is wrong once there is data on the device.
// RUN: is constructor-region %if gcc %{ host+warning 'only after its constructors' %} %else %{ device %} -- %run -- %t
// RUN: is constructor-data device -- %run -- %t
// RUN: is constructor-both %if gcc %{ fatal 'only after its constructors' %} %else %{ device %} -- %run -- %t
// RUN: %if gcc %{ stock_is_wrong constructor-both %} %else %{ true %}
//
// RUN: for case in local-static young-handler handler-after-count first-use-at-exit; do \
// RUN:   is $case device -- %run -- %t || exit; done
//
// RUN: for case in old-handler old-destructor elf-destructor joined; do \
// RUN:   is $case $late "$why" -- %run -- %t || exit; done
// RUN: is old-destructor $lost -- %run --require-device -- %t
// RUN: for case in old-region old-update old-exit-data; do is $case $lost "$why" -- %run -- %t || exit; done
// RUN: %if gcc %{ stock_is_wrong old-region %} %else %{ true %}
// RUN: is old-release device -- %run -- %t
// RUN: is old-release device -- %run --plain -- %t
// RUN: is opened-at-exit %if cuda %{ host+warning DEINITIALIZED %} %else %{ device %} -- %run -- %t
//
// The driver is gone before Gangway first sees it, or the program has ended its own use of it.
// RUN: is driver-gone host -- %run -- %t
// RUN: is driver-given-up device -- %run -- %t
// RUN: %if cuda %{ is region-after-reset fatal CONTEXT_IS_DESTROYED -- %run -- %t %} %else %{ true %}
//
// Whether a thread goes on to the host, with a warning, depends on how far it gets.
// RUN: for case in threads threads-with-data threads-with-nowait joined-in-time threads-after-join; do \
// RUN:   is $case device -- %run --log off --overlap-nowait -- %t || exit; done
// RUN: %if gcc %{ is slow-close device -- %run --log off --overlap-nowait -- %t %} %else %{ true %}
// RUN: %if gcc %{ stock_is_wrong joined-with-data %} %else %{ true %}
//
// Regions that nobody waits for are finished. fast-path/nowait-endings.c has --overlap-nowait.
// Before Clang 19, `printf` prints nothing on AMD, so the driver's count of kernels must do.
// RUN: %if hsa && (clang16 || clang18) %{ finished() { grep -x "hsa_queued_kernel $1" counts; } %} \
// RUN:   %else %{ finished() { grep -c '^region on the device' output | grep -x 12; } %}
// RUN: for case in nowait:13 nowait-first:12; do \
// RUN:   CASE=${case%%:*} GANGWAY_SIM_CALL_COUNTS=counts timeout 60 %run -- %t >output 2>&1 && finished ${case#*:} || exit; done
//
// RUN: wait $joined && wait $endless

#include "Inputs/drivers.h"
#include "Inputs/regions.h"

#include <semaphore.h>

#include <atomic>

namespace {

bool is(const char *name) { return strcmp(getenv("CASE"), name) == 0; }

Tally tally;
int places;
/// For the destructor of `global`, which is older than any device construct.
void (*last_act)();

void keep_and_count() {
  keep(&tally);
  places |= count(&tally);
}

struct Global {
  Global() {
    if (is("constructor-region"))
      places = add();
    if (is("constructor-data"))
      keep(&tally);
    if (is("constructor-both"))
      keep_and_count();
  }
  Global(const Global &) = delete;
  Global &operator=(const Global &) = delete;
  ~Global() {
    if (last_act != nullptr)
      last_act();
    if (!is("elf-destructor"))
      finish(places);
  }
} global;

[[gnu::destructor]] void after_all_handlers() {
  if (is("elf-destructor"))
    finish(add());
}

struct Local {
  Local() { keep_and_count(); }
  Local(const Local &) = delete;
  Local &operator=(const Local &) = delete;
  ~Local() {
    places |= count(&tally);
    take_back(&tally);
  }
};

void add_late() { places = add(); }

void count_late() {
  places |= count(&tally);
  take_back(&tally);
}

void *block;
pthread_t worker;
sem_t go;
std::atomic<bool> must_stop;

/// The thread does its work while the destructor of `global` waits for it.
void start_joined(void (*work)()) {
  static void (*const own_work)() = work;
  sem_init(&go, 0, 0);
  worker = start(
      [](void *) -> void * {
        sem_wait(&go);
        own_work();
        return nullptr;
      },
      nullptr);
  last_act = [] {
    sem_post(&go);
    pthread_join(worker, nullptr);
  };
}

/// They get time to go wrong after the devices are closed.
void start_busy(void *(*function)(void *)) {
  for (int thread = 0; thread < 3; thread++)
    start(function, nullptr);
  await_round(21);
  places = on_device;
  last_act = [] { usleep(30'000); };
}

/// It makes all its tasks before the exit. libomp ends its helper threads then, and crashes on a
/// further task, under LLVM's own runtime too.
void *await_nowait_regions(void *) {
  constexpr int regions = 200;
  int where[regions] = {};
#pragma omp parallel num_threads(1)
  {
    for (int *each = where; each != where + regions; each++) {
#pragma omp target map(tofrom : each[0 : 1]) nowait
      *each = place();
    }
    for (int round = 0; round < 7; round++)
      note_round(add());
#pragma omp taskwait
    for (const int each : where)
      CHECK(each != 0, 1);
  }
  for (;;)
    pause();
}

/// A handler waits for it, so all threads get the device back until that handler ends.
void *add_often(void *) {
  for (int round = 0; round < 100; round++)
    CHECK(add(), on_device);
  return nullptr;
}

#pragma omp declare target
int place_after(double seconds) {
  for (const double start = omp_get_wtime(); omp_get_wtime() - start < seconds;) {
  }
  return place();
}
#pragma omp end declare target

/// The first ends while the closing of the device waits for the second.
void start_slow_regions() {
  places = add();
  start(
      [](void *) -> void * {
        int where = 0;
#pragma omp target map(tofrom : where)
        where = place_after(1.5);
        CHECK(where != 0, 1);
        return nullptr;
      },
      nullptr);
  usleep(100'000);
  start(
      [](void *) -> void * {
#pragma omp parallel num_threads(1)
        {
#pragma omp target nowait
          place_after(2.5);
        }
        return nullptr;
      },
      nullptr);
  usleep(100'000);
  last_act = [] { usleep(30'000); };
}

void leave_nowait_regions() {
  for (int region = 0; region < 12; region++) {
#pragma omp target nowait
    if (place() == on_device)
      printf("region on the device\n");
  }
}

void start_driver() {
  if (is_cuda())
    DRIVER(cuInit, (unsigned), 0);
  else
    DRIVER(hsa_init, ());
}

/// As `cudaDeviceReset` and the end of HIP do.
void give_up_driver() {
  if (is_cuda())
    DRIVER(cuDevicePrimaryCtxReset_v2, (int), 0);
  else
    DRIVER(hsa_shut_down, ());
}

void around_main() {
  if (is("constructor-data") || is("constructor-both"))
    count_late();
  if (is("local-static")) {
    static const Local local;
  }
  if (is("young-handler")) {
    keep_and_count();
    atexit(count_late);
  }
  if (is("handler-after-count")) {
    CHECK(omp_get_num_devices(), 1);
    atexit(count_late);
    keep_and_count();
  }
  if (is("first-use-at-exit"))
    last_act = add_late;
}

void after_the_close() {
  if (is("old-handler"))
    atexit(add_late);
  if (is("old-destructor") || is("opened-at-exit"))
    last_act = add_late;
  if (is("old-handler") || is("old-destructor") || is("elf-destructor"))
    CHECK(add(), on_device);
  if (is("opened-at-exit"))
    CHECK(omp_get_num_devices(), 1);

  if (is("old-region"))
    last_act = [] { places = count(&tally); };
  if (is("old-update"))
    last_act = [] { fetch(&tally); };
  if (is("old-exit-data"))
    last_act = [] { take_back(&tally); };
  if (is("old-release")) {
    block = omp_target_alloc(1000, 0);
    last_act = [] {
      drop(&tally);
      omp_target_free(block, 0);
    };
  }
  if (is("old-region") || is("old-update") || is("old-exit-data") || is("old-release"))
    keep_and_count();
}

void with_own_driver_calls() {
  if (is("driver-gone")) {
    start_driver();
    last_act = add_late;
  }
  if (is("driver-given-up") || is("region-after-reset")) {
    start_driver();
    keep_and_count();
    give_up_driver();
  }
  if (is("region-after-reset"))
    count(&tally);
}

void with_threads() {
  if (is("joined")) {
    CHECK(add(), on_device);
    start_joined(add_late);
  }
  if (is("joined-with-data")) {
    keep_and_count();
    start_joined(count_late);
  }
  if (is("joined-in-time")) {
    CHECK(omp_get_num_devices(), 1);
    atexit([] {
      must_stop = true;
      pthread_join(worker, nullptr);
    });
    worker = start(
        [](void *) -> void * {
          for (keep(&tally); !must_stop; note_round(places))
            places |= count(&tally);
          count_late();
          return nullptr;
        },
        nullptr);
    await_round(3);
  }
  if (is("threads-after-join")) {
    CHECK(omp_get_num_devices(), 1);
    atexit([] { pthread_join(start(add_often, nullptr), nullptr); });
    start_busy(keep_adding);
  }
  if (is("slow-close"))
    start_slow_regions();
  if (is("threads"))
    start_busy(keep_adding);
  if (is("threads-with-data"))
    start_busy(keep_counting);
  if (is("threads-with-nowait"))
    start_busy(await_nowait_regions);
  if (is("endless-region"))
    places = start_endless_region();
  if (is("nowait"))
    keep_and_count();
  if (is("nowait") || is("nowait-first"))
    leave_nowait_regions();
}

} // namespace

int main() {
  around_main();
  after_the_close();
  with_own_driver_calls();
  with_threads();
}
