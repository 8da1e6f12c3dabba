// Ordinary programs. Every region adds to its data, so one that is lost, run twice or run on a
// stale copy changes the answer. They have no `declare target` variable, so the host can stand in.
#include "answer.h"

#include <dlfcn.h>
#include <pthread.h>

enum { length = 64, rounds = 3, thread_count = 4 };

static int regions(void) {
  int places = 0;
  int x[length];
  for (int i = 0; i < length; ++i)
    x[i] = i;
  for (int round = 1; round <= rounds; ++round) {
    long sum = 0;
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(2) map(tofrom : x)      \
    reduction(+ : sum) reduction(| : places)
    for (int i = 0; i < length; ++i) {
      x[i] += round;
      sum += x[i];
      places |= place();
    }
    const int added = round * (round + 1) / 2;
    CHECK(sum, length * (length - 1) / 2 + length * added);
    for (int i = 0; i < length; ++i)
      CHECK(x[i], i + added);
  }
  return places;
}

static int data(void) {
  int places = 0;
  int x[length];
  int step = 0;
  for (int i = 0; i < length; ++i)
    x[i] = i;
#pragma omp target enter data map(to : x) map(alloc : step)
  for (int round = 1; round <= rounds; ++round) {
    step = round;
#pragma omp target update to(step)
#pragma omp target map(tofrom : places) map(alloc : x, step)
    {
      for (int i = 0; i < length; ++i)
        x[i] += step;
      places |= place();
    }
    if (round == 2) {
#pragma omp target update from(x[0 : 8])
      CHECK(x[7], 7 + 3);
    }
  }
#pragma omp target exit data map(from : x) map(delete : step)
  for (int i = 0; i < length; ++i)
    CHECK(x[i], i + 6);
  return places;
}

/// Each device adds its own share to its own copy of one array.
static int devices(void) {
  const int count = devices_or_host();
  int places = 0;
  int x[length] = {0};
  for (int device = 0; device < count; ++device) {
#pragma omp target enter data map(to : x) device(device)
#pragma omp target map(tofrom : places) map(alloc : x) device(device)
    {
      for (int i = device; i < length; i += count)
        x[i] += i;
      places |= place();
    }
  }
  long sum = 0;
  for (int device = 0; device < count; ++device) {
#pragma omp target exit data map(from : x) device(device)
    for (int i = 0; i < length; ++i)
      sum += x[i];
  }
  CHECK(sum, length * (length - 1) / 2);
  return places;
}

/// Its image is loaded and unloaded under libgomp's locks, while the device holds newer data.
static int library(void) {
  int places = 0;
  int value = 0;
#pragma omp target data map(tofrom : value)
  for (int round = 1; round < rounds; ++round) {
    void *handle = dlopen("./libdevice.so", RTLD_NOW);
    places |= ((int (*)(int *))dlsym(handle, "add_in_library"))(&value);
    dlclose(handle);
  }
  CHECK(value, rounds - 1);
  return places;
}

struct Worker {
  pthread_t thread;
  int (*work)(void);
  int places;
};

static void *start_worker(void *argument) {
  struct Worker *worker = argument;
  worker->places = worker->work();
  return NULL;
}

static int threads(void) {
  struct Worker workers[thread_count];
  for (int i = 0; i < thread_count; ++i) {
    workers[i].work = i % 2 == 0 ? regions : data;
    if (pthread_create(&workers[i].thread, NULL, start_worker, &workers[i]) != 0)
      abort();
  }
  int places = 0;
  for (int i = 0; i < thread_count; ++i) {
    pthread_join(workers[i].thread, NULL);
    places |= workers[i].places;
  }
  return places;
}

int main(int argc, char **argv) {
  (void)argc;
  const struct Case cases[] = {{"regions", regions},
                               {"data", data},
                               {"devices", devices},
                               {"library", library},
                               {"threads", threads}};
  return RUN_CASE(cases, argv);
}
