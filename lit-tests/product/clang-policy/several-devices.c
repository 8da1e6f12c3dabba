// The host has one copy of the data. It takes a failed device's place only if no other is used.
// RUN: %compile
// RUN: %if cuda %{ open=cuDevicePrimaryCtxRetain:46 %} %else %{ open=hsa_queue_create:0x1008 %}
// RUN: %expect device -- %run --devices 2 -- %t variable
// RUN: %expect device -- %run --devices 2 -- %t buffer
// RUN: %expect warning+fatal 'place of device 0: .* also uses device 1' "${open%%%%:*} returned" \
// RUN:   -- %run --devices 2 --fault $open:1 -- %t variable
// RUN: %if cuda %{ %expect warning+fatal 'place of device 1: .* also uses device 0' \
// RUN:   -- %run --devices 2 --fault $open:2 -- %t buffer %} %else %{ true %}
// RUN: not --crash %run --devices 2 --fault $open -- %t buffer 2>&1 | FileCheck %s
// CHECK: error: the host can't take the place of device 0: the program also uses device 1
// RUN: %expect host+warning -- %run --devices 2 --fault $open:1 -- %t first
// RUN: %expect warning+fatal 'uses omp_target_associate_ptr' -- %run --fault $open -- %t associate

#include "../policy/Inputs/answer.h"

int share;
#pragma omp declare target(share)

static int variable(void) {
  int places = 0, total = 0;
  for (int device = 0; device < 2; ++device) {
    share = 1 + device;
#pragma omp target update to(share) device(device)
  }
  for (int device = 0; device < 2; ++device) {
#pragma omp target map(tofrom : total, places) device(device)
    total += share, places |= place();
  }
  CHECK(total, 3);
  return places;
}

/// One buffer on the host fills each device's copy in turn.
static int buffer(void) {
  int places = 0, total = 0, part[1];
  for (int device = 0; device < 2; ++device) {
    part[0] = 1 + device;
#pragma omp target enter data map(to : part) device(device)
  }
  for (int device = 0; device < 2; ++device) {
#pragma omp target map(tofrom : total, places) device(device)
    total += part[0], places |= place();
  }
  CHECK(total, 3);
  return places;
}

/// It only asks about the second device, and tidies it up.
static int first(void) {
  int places = 0;
#pragma omp target map(from : places) device(0)
  places = place();
  CHECK(omp_target_is_present(&places, 1), 0);
#pragma omp target exit data map(delete : places) device(1)
  return places;
}

static int associate(void) {
  int places = 0, value = 0, sent = 7, seen = 0;
  int *memory = omp_target_alloc(sizeof sent, 0);
  omp_target_memcpy(memory, &sent, sizeof sent, 0, 0, 0, omp_get_initial_device());
  omp_target_associate_ptr(&value, memory, sizeof value, 0, 0);
#pragma omp target map(tofrom : value, seen, places)
  seen = value, places = place();
  CHECK(seen, sent);
  return places;
}

int main(int argc, char **argv) {
  (void)argc;
  const struct Case cases[] = {
      {"variable", variable}, {"buffer", buffer}, {"first", first}, {"associate", associate}};
  return RUN_CASE(cases, argv);
}
