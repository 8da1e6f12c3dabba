// On AMD GPUs, `printf` and `assert` come from the header that `gangway flags` includes.
// COMPILERS: clang
// VENDORS: hsa
// REQUIRES: clang19-or-later
// RUN: printf '#include <stdio.h>\n#pragma omp declare target\n%%s\n#pragma omp end declare target\n' \
// RUN:   'extern "C" void greet(long n) { printf("from C++ %%ld\n", n); }' > other.cpp
// RUN: %{cxx} -O0 -c other.cpp %{flags} -Wall -Wextra -pedantic -Werror
// RUN: %compile other.o
// RUN: %run -- %t forms | FileCheck %s --match-full-lines --strict-whitespace --check-prefix=FORMS
// RUN: not --crash %run -- %t assert 2>&1 | FileCheck %s --check-prefix=ASSERT

// The first region overfills the ring, and the second goes round its end.
// RUN: %run -- %t flood 2> errors | sort | uniq -c | FileCheck %s --check-prefix=FLOOD
// RUN: FileCheck %s --check-prefix=LOST < errors
// FLOOD: {{^ *}}8128 first {{x+$}}
// FLOOD-NEXT: {{^ *}}64 second {{x+$}}
// LOST: warning: 64 of the device's calls of printf printed nothing
// LOST-NOT: warning

// A program that prints nothing keeps none of that code.
// RUN: printf 'int main(void) {\n#pragma omp target\n;\nreturn 0;\n}\n' > quiet.c
// RUN: %{cc} -std=gnu89 -Wall -Werror quiet.c -o quiet %{flags}
// RUN: grep -q __gangway_output %t && not grep -q __gangway_output quiet

// RUN: %{cc} -g -fopenmp-force-usm -I %{headers} %{source}/lit-tests/openmp/c-library/printf.c \
// RUN:   -o shared %{flags}
// RUN: %run --shared-memory -- ./shared | grep -x '.* literal mapped 100%%'

#include "check.h"

#include <assert.h>
#include <string.h>

#pragma omp declare target
void greet(long number);
#pragma omp end declare target

static void print_forms(void) {
#pragma omp target
  {
    require_device();
    const char endless[3] = {'a', 'b', 'c'};
    const char *volatile nothing = NULL;
    // FORMS:[   7|2.50|ab|abc|whole]
    printf("[%*d|%.*f|%.2s|%.*s|%.*s]\n", 4, 7, 2, 2.5, endless, 3, endless, -1, "whole");
    // FORMS-NEXT:[1|-8589934592|c|3|0x10|(null)||eight ch|100%]
    printf("[%hhd|%lld|%c|%zu|%p|%s|%s|%s|100%%]\n", (char)1, -(1LL << 33), 'c', sizeof endless,
           (void *)16, nothing, "", "eight ch");
    // FORMS-NEXT:from C++ 5
    greet(5);
  }
}

// A call takes 129 words of the ring's 1,048,576.
static void flood(const char *label, int calls) {
  char line[1009] = {0};
  const int used = sprintf(line, "%s", label);
  memset(line + used, 'x', sizeof line - 1 - used);
#pragma omp target teams distribute parallel for map(to : line) num_teams(4) thread_limit(64)
  for (int call = 0; call < calls; ++call)
    printf("%s\n", line);
}

int main(int count, char **arguments) {
  EXPECT_EQUAL(count, 2);
  if (strcmp(arguments[1], "forms") == 0) {
    print_forms();
  } else if (strcmp(arguments[1], "flood") == 0) {
    flood("first ", 8192);
    flood("second ", 64);
  } else {
    // ASSERT: amd-printf.c:[[@LINE+3]]{{.*}}count == 1
    // ASSERT: gangway: error:
#pragma omp target
    assert(count == 1);
  }
}
