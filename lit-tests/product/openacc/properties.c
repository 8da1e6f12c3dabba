// A device's properties, and the events that a profiler gets from the plugin.
// VENDORS: cuda, hsa
// RUN: %compile -fno-openmp -fopenacc
// RUN: %run --memory 64M -- %t | FileCheck %s --check-prefixes=CHECK,%if cuda %{CUDA%} %else %{HSA%}

// CHECK: memory 67108864, name {{.*software device.*|gfx90[6a]$}}
// CUDA-NEXT: Nvidia, CUDA Driver {{[0-9]+\.[0-9]+$}}
// HSA-NEXT: AMD, HSA Runtime 1.1
// CHECK-NEXT: allocation
// CHECK: launch of main{{.*}}: 3 gangs, 2 workers, {{32|64}} lanes
// CHECK: release

#include "Inputs/acc-check.h"

#include <acc_prof.h>

static void note(acc_prof_info *construct, acc_event_info *event, acc_api_info *interface) {
  EXPECT(construct->event_type == event->event_type &&
         interface->device_api != acc_device_api_none);
  const acc_launch_event_info *launch = &event->launch_event;
  if (event->event_type != acc_ev_enqueue_launch_start) {
    EXPECT(event->data_event.valid_bytes == _ACC_DATA_EVENT_INFO_VALID_BYTES);
    puts(event->event_type == acc_ev_alloc ? "allocation" : "release");
    return;
  }
  EXPECT(launch->valid_bytes == _ACC_LAUNCH_EVENT_INFO_VALID_BYTES);
  printf("launch of %s: %lu gangs, %lu workers, %lu lanes\n", launch->kernel_name,
         launch->num_gangs, launch->num_workers, launch->vector_length);
}

static size_t number(acc_device_property_t which) {
  return acc_get_property(0, acc_device_not_host, which);
}

static const char *text(acc_device_property_t which) {
  return acc_get_property_string(0, acc_device_not_host, which);
}

int main(void) {
  printf("memory %zu, name %s\n", number(acc_property_memory), text(acc_property_name));
  printf("%s, %s\n", text(acc_property_vendor), text(acc_property_driver));
  const size_t before = number(acc_property_free_memory);
  void *block = acc_malloc(1 << 20);
  EXPECT(number(acc_property_free_memory) <= before - (1 << 20));
  acc_free(block);
  EXPECT(number(acc_property_free_memory) == before);
  EXPECT(acc_malloc(1 << 30) == NULL);

  acc_prof_register(acc_ev_alloc, note, acc_reg);
  acc_prof_register(acc_ev_free, note, acc_reg);
  acc_prof_register(acc_ev_enqueue_launch_start, note, acc_reg);
  int places[6];
#pragma acc parallel loop gang worker num_gangs(3) num_workers(2) copyout(places)
  for (int i = 0; i < 6; i++)
    places[i] = ON_DEVICE;
  EXPECT(places[5] == 1);
}
