// A library whose image holds the device's control variables is opened and closed three times.
// From version 13, libgomp keeps a dangling pointer if a plugin reports those, as GCC's own does.
// OMP_NUM_TEAMS is only an upper bound, so its values are ones that the software devices can hold.
// REQUIRES: gcc13-or-later
// VENDORS: cuda, hsa
// RUN: %{cc} -O2 -DLIBRARY -I %{headers} %s -o libteams.so %{flags} -shared -fPIC
// RUN: %compile
// RUN: env OMP_NUM_TEAMS_ALL=4 OMP_NUM_TEAMS_DEV_1=3 OMP_TEAMS_THREAD_LIMIT_DEV=2 \
// RUN:   timeout 60 %run --devices 2 -- %t

#include "check.h"

#include <dlfcn.h>

struct answers {
  int device, most_teams, teams, threads;
};

#ifdef LIBRARY
struct answers ask(int device) {
  struct answers answers = {-1, -1, -1, -1};
#pragma omp target device(device) map(answers)
  {
    require_device();
    answers.device = omp_get_device_num();
    answers.most_teams = omp_get_max_teams();
  }
#pragma omp target teams device(device) map(answers)
#pragma omp parallel
  if (omp_get_team_num() == 0 && omp_get_thread_num() == 0) {
    answers.teams = omp_get_num_teams();
    answers.threads = omp_get_num_threads();
  }
  return answers;
}
#else
int main(void) {
  for (int round = 0; round < 3; round++) {
    void *library = dlopen("./libteams.so", RTLD_NOW);
    EXPECT_EQUAL(library != NULL, 1);
    struct answers (*ask)(int) = (struct answers(*)(int))dlsym(library, "ask");
    for (int device = 0; device < omp_get_num_devices(); device++) {
      const struct answers answers = ask(device);
      EXPECT_EQUAL(answers.device, device);
      EXPECT_EQUAL(answers.most_teams, device == 1 ? 3 : 4);
      EXPECT_EQUAL(answers.teams, device == 1 ? 3 : 4);
      EXPECT_EQUAL(answers.threads, 2);
    }
    EXPECT_EQUAL(omp_get_num_devices(), 2);
    dlclose(library);
  }
}
#endif
