// The plain loops against the CUDA driver. A region is one launch and one wait. One that reduces
// also uploads and downloads its totals, through pinned memory.
#pragma once

#include "launches.h"
#include "plain-loops-ptx.h"
#include "plain-loops.h"

/// The blocks of a reduction are about as many as a large GPU holds at once.
enum { loop_threads = 256, most_reducing_blocks = 1024 };

static DevicePointer device_squares, device_totals;
static struct Totals *staged_totals;
static void *loops_module;
static void *loop_kernel; ///< that of the open case, once it has run

static void put_squares_on_device(void) {
  size_t bytes = square_elements() * sizeof(double);
  if (!loops_module) {
    loops_module = load_module(plain_loops_ptx);
    staged_totals = allocate_pinned(sizeof totals);
    device_totals = allocate_on_device(sizeof totals);
  }
  loop_kernel = NULL;
  device_squares = allocate_on_device(3 * bytes);
  copy_to_device(device_squares, squares.a, bytes);
  copy_to_device(device_squares + bytes, squares.b, bytes);
  copy_to_device(device_squares + 2 * bytes, squares.c, bytes);
  wait_for_stream();
}

static void take_squares_off_device(void) {
  copy_to_host(squares.a, device_squares, square_elements() * sizeof(double));
  wait_for_stream();
  free_on_device(device_squares);
}

static void launch_loop(const char *name, long blocks) {
  unsigned side = size;
  if (!loop_kernel)
    loop_kernel = kernel_of(loops_module, name);
  launch(&(struct Launch){
      loop_kernel, blocks, loop_threads, 1, 0, {&device_squares, &device_totals, &side, &factor}});
}

static long blocks_to_cover_square(void) {
  return (square_elements() + loop_threads - 1) / loop_threads;
}

static void run_elementwise(const char *name) {
  launch_loop(name, blocks_to_cover_square());
  wait_for_stream();
}

static void run_reducing(const char *name) {
  long blocks = blocks_to_cover_square();
  *staged_totals = totals;
  copy_to_device(device_totals, staged_totals, sizeof totals);
  launch_loop(name, blocks < most_reducing_blocks ? blocks : most_reducing_blocks);
  copy_to_host(staged_totals, device_totals, sizeof totals);
  wait_for_stream();
  totals = *staged_totals;
}

static void triad_region(void) { run_elementwise("triad"); }
static void dot_region(void) { run_reducing("dot"); }
static void stencil_region(void) { run_elementwise("stencil"); }
static void jacobi_region(void) { run_reducing("jacobi"); }
static void reductions_region(void) { run_reducing("reductions"); }
static void libm_region(void) { run_elementwise("libm"); }
