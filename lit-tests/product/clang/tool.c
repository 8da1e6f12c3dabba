// A tool hears of the device, its image, and each construct, copy and launch, in their order.
// Before Clang 18, libomp has no way to hand a tool over.
// UNSUPPORTED: clang16
// COMPILERS: clang
// VENDORS: cuda, hsa, host
// RUN: %compile
// RUN: %run -- %t | FileCheck %s
// CHECK: device 0 opens
// CHECK-NEXT: image
// CHECK: main starts
// CHECK-NEXT: construct 1 begins
// CHECK-NEXT: data 1, 400 bytes
// CHECK-NEXT: data 2, 400 bytes
// CHECK-NEXT: launch of 3 teams
// CHECK-NEXT: data 3, 400 bytes
// CHECK-NEXT: data 4, 0 bytes
// CHECK-NEXT: construct 1 ends
// CHECK: device 0 closes

#include "check.h"

#include <omp-tools.h>

// NOLINTBEGIN(misc-unused-parameters): the signatures are OMPT's
static void on_opening(int device, const char *type, ompt_device_t *handle,
                       ompt_function_lookup_t lookup, const char *documentation) {
  printf("device %d opens\n", device);
}

static void on_closing(int device) { printf("device %d closes\n", device); }

static void on_image(int device, const char *file, int64_t offset, void *place, size_t bytes,
                     void *host_address, void *device_address, uint64_t id) {
  EXPECT(bytes != 0 && host_address != NULL);
  puts("image");
}

static void on_construct(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device,
                         ompt_data_t *task, ompt_id_t id, const void *caller) {
  EXPECT(id != 0 && caller != NULL);
  printf("construct %d %s\n", kind, endpoint == ompt_scope_begin ? "begins" : "ends");
}

static void on_data(ompt_id_t construct, ompt_id_t id, ompt_target_data_op_t kind, void *from,
                    int from_device, void *to, int to_device, size_t bytes, const void *caller) {
  printf("data %d, %zu bytes\n", kind, bytes);
}

static void on_launch(ompt_id_t construct, ompt_id_t id, unsigned teams) {
  printf("launch of %u teams\n", teams);
}

static int start(ompt_function_lookup_t lookup, int initial_device, ompt_data_t *data) {
  const ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
  set(ompt_callback_device_initialize, (ompt_callback_t)on_opening);
  set(ompt_callback_device_finalize, (ompt_callback_t)on_closing);
  set(ompt_callback_device_load, (ompt_callback_t)on_image);
  set(ompt_callback_target, (ompt_callback_t)on_construct);
  set(ompt_callback_target_data_op, (ompt_callback_t)on_data);
  set(ompt_callback_target_submit, (ompt_callback_t)on_launch);
  return 1;
}

static void stop(ompt_data_t *data) {}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t tool = {start, stop, {0}};
  return &tool;
}
// NOLINTEND(misc-unused-parameters)

int main(void) {
  puts("main starts");
  int values[100] = {0};
#pragma omp target teams distribute num_teams(3)
  for (int i = 0; i < 100; i++)
    values[i] = !omp_is_initial_device();
  EXPECT_EQUAL(values[99], 1);
}
