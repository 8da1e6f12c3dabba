// One plugin serves libgomp 13 and 15, which come only as archives, and GCC 12's programs on a
// later libgomp.
// REQUIRES: gcc14-or-later
//
// RUN: tree=$(dirname %{cc})/..; flags=$(%gangway flags gcc-12 cuda)
// RUN: archive="-Wl,--whole-archive $(echo $tree/libgomp-*/libgomp.a) -Wl,--no-whole-archive"
// RUN: loader="-Wl,--dynamic-linker=$tree/lib/ld-linux-x86-64.so.2,-rpath,$tree/lib,--disable-new-dtags"
// RUN: gcc-12 -O2 %s -o old-program $flags $loader
// RUN: ldd old-program | grep -F "$tree/lib/libgomp.so.1"
//
// libgomp 13 takes no image from GCC 14, while 15 takes those from 16.
// RUN: %if gcc14 %{ \
// RUN:   gcc-12 -O2 %s -o static $archive -rdynamic -Wl,--as-needed,--allow-shlib-undefined $flags $loader \
// RUN:     -L$tree/lib -l:libc.so.6 \
// RUN: %} %else %{ %{cc} -O2 %s -o static $archive -rdynamic -Wl,--as-needed %{flags} %}
// RUN: readelf -d static | not grep libgomp
//
// No interposer tells that the static one's huge allocation is the program's own, so it gets a warning.
// RUN: for each in old-program:device static:device+warning; do program=./${each%%:*}; \
// RUN:   %expect ${each#*:} -- %run --devices 2 -- $program && \
// RUN:   %expect host+warning -- %run --fault cuInit:803 -- $program && \
// RUN:   %expect fatal omp_get_device_num -- %run --fault cuLinkComplete:218 -- $program && \
// RUN:   %expect fatal -- %run --fault cuModuleGetGlobal:999 -- $program || exit; done
//
// libgomp 13 does not enforce `mandatory`.
// RUN: OMP_TARGET_OFFLOAD=mandatory %expect %if gcc14 %{fatal%} %else %{warning+libgomp%} \
// RUN:   -- %run --fault cuInit:100 -- ./static

#include "Inputs/answer.h"

int main(void) {
  const int last = omp_get_num_devices() > 0 ? omp_get_num_devices() - 1 : omp_get_default_device();
  int places = 0;
  int number = -1;
  long sum = 0;
#pragma omp target teams distribute parallel for device(last) num_teams(2) thread_limit(2)         \
    reduction(+ : sum) reduction(| : places) reduction(max : number)
  for (int i = 0; i < 100; ++i) {
    sum += i;
    places |= place();
    number = omp_get_device_num();
  }
  CHECK(sum, 4950);
  CHECK(number, places == on_device ? last : omp_get_initial_device());
  if (places == on_device)
    CHECK(omp_target_alloc((size_t)1 << 40, last) == NULL, 1);
  return finish(places);
}
