// One thread's copy is held up, by a page that faults. Another thread's constructs on other data,
// and on data that both only use, go on meanwhile. A third thread names the data that is being
// copied, and must get it only after the copy.
// COMPILERS: clang
// VENDORS: cuda, hsa, host
// RUN: %compile
// RUN: %run -- timeout 60 %t

#include "check.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

enum { page = 4096 };

struct held {
  int value;
  int *pointer;
};

static struct held *held;
static int common[8] = {1, 2, 3};
static sem_t has_faulted, may_go_on;

static void hold(int signal) {
  (void)signal;
  sem_post(&has_faulted);
  sem_wait(&may_go_on);
  mprotect(held, page, PROT_READ | PROT_WRITE);
}

static void *upload(void *unused) {
  int beside = 0;
#pragma omp target enter data map(to : held[0 : 1], beside, common)
#pragma omp target exit data map(release : beside, common)
  return unused;
}

static void *download(void *unused) {
#pragma omp target exit data map(from : held[0 : 1])
  return unused;
}

static void *read_on_device(void *result) {
  int value = 0;
  struct held *const same = held;
#pragma omp target map(to : same[0 : 1]) map(from : value)
  {
    require_device();
    value = same->value;
  }
  *(int *)result = value;
  return NULL;
}

static void use_other_data(void) {
  int own[4] = {10}, sum = 0;
#pragma omp target data map(to : own, common)
  {
    own[1] = 20;
#pragma omp target update to(own)
#pragma omp target map(from : sum)
    {
      require_device();
      sum = own[0] + own[1] + common[2];
    }
  }
  EXPECT_EQUAL(sum, 33);
}

static int read_during(void *(*copy)(void *), int protection) {
  pthread_t copier, reader;
  int value = 0;
  mprotect(held, page, protection);
  pthread_create(&copier, NULL, copy, NULL);
  sem_wait(&has_faulted);
  pthread_create(&reader, NULL, read_on_device, &value);
  use_other_data();
  // Time for a reader that did not wait to get the wrong value.
  usleep(200000);
  sem_post(&may_go_on);
  pthread_join(copier, NULL);
  pthread_join(reader, NULL);
  return value;
}

int main(void) {
#pragma omp target enter data map(to : common)
  held = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  struct held *const same = held;
  *held = (struct held){41, common};
  sem_init(&has_faulted, 0, 0);
  sem_init(&may_go_on, 0, 0);
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = hold}, NULL);

  EXPECT_EQUAL(read_during(upload, PROT_NONE), 41);
#pragma omp target map(same[0 : 1], same->pointer[0 : 8])
  same->value = 40 + same->pointer[1];
  EXPECT_EQUAL(read_during(download, PROT_READ), 42);
  EXPECT(held->pointer == common);
}
