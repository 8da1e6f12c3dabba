// Records of threads, of a fault and of a long run; odd names; and files that can't be written.
// RUN: %compile
// RUN: GANGWAY_SIM_CALL_COUNTS=counts %run --summary --trace 'a%%%%-%%r' -- %t threads 2>summary
// RUN: %read-trace a%%-0 counts summary | FileCheck %s --check-prefix=THREADS
// RUN: FileCheck %s --check-prefix=WASTE <summary
// THREADS: host threads: {{[45]}}
// THREADS: int look_up<int>(int) ({{.*}}): 40
// WASTE: waste: 64 KiB at 0x{{.*}} went up again with the same bytes
// WASTE: cure: `target data map(to: ...)`

// RUN: cp %t $'odd "\\\t\xff'
// RUN: ! %run --summary --trace trace -- ./odd* fault 2>errors
// RUN: grep 'summary: 2 regions ran' errors
// RUN: %read-trace trace | grep 'main (.*): 1 unfinished'

// RUN: %run --kernel-time 0ms --summary --trace trace -- %t long 2>summary
// RUN: %read-trace trace | grep ': 11000$'

// RUN: ! %run --trace missing/trace -- %t threads 2>errors
// RUN: grep 'missing/trace: No such file' errors
// RUN: ! %run --trace 'a%%q' -- %t threads 2>errors
// RUN: grep 'expected p, r or %% after each %%' errors
// RUN: %run --trace trace -- %t full 2>errors
// RUN: grep 'the trace ends early' errors
// RUN: python3 -m json.tool trace >/dev/null

#include "check.h"

#include <malloc.h>
#include <sys/resource.h>

#include <csignal>
#include <string_view>

namespace {

constexpr int length = 16 << 10;
int table[length];
int *const shared_table = table;

long heap_in_use() { return static_cast<long>(mallinfo2().uordblks); }

} // namespace

template <class T>
__attribute__((noipa)) T look_up(T index) {
  const int *values = shared_table;
  T value = 0;
#pragma omp target map(always, to : values[0 : length]) map(from : value)
  value = values[index] + !omp_is_initial_device();
  return value;
}

int main(int, char **argv) {
  const std::string_view task = argv[1];
  if (task == "threads") {
#pragma omp parallel for num_threads(4)
    for (int index = 0; index < 40; ++index)
      EXPECT_EQUAL(look_up(index), 1);
  } else if (task == "fault") {
    EXPECT_EQUAL(look_up(0), 1);
    char *letter = argv[1];
#pragma omp target is_device_ptr(letter)
    *letter = 0;
  } else if (task == "full") {
    look_up(0);
    std::signal(SIGXFSZ, SIG_IGN);
    const rlimit limit{100000, 100000};
    EXPECT(setrlimit(RLIMIT_FSIZE, &limit) == 0);
    for (int index = 0; index < 400; ++index)
      EXPECT_EQUAL(look_up(index), 1);
  } else {
    long warm = 0;
    for (int index = 0; index < 11000; ++index) {
      warm = index == 1000 ? heap_in_use() : warm;
      look_up(index);
    }
    // The trace's buffer may be full or empty.
    EXPECT(heap_in_use() - warm < 256 << 10);
  }
}
