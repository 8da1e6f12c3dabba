/// A program of the differential test, as the interpreter holds it. generator.py writes its text.
#pragma once

#include <stdio.h>

// clang-format off
#define ACTIONS(X) \
  X(array) X(fill) X(checksum) \
  X(enter_data) X(exit_data) X(begin_data) X(end_data) X(update) X(taskwait) \
  X(enter_many) X(update_many) X(exit_many) X(update_bytes) \
  X(enter_records) X(update_records) X(exit_records) X(target_records) X(target_shared) \
  X(attach) X(detach) X(update_holder) \
  X(target) X(teams) X(reduce) X(target_pair) X(target_depend) X(target_pointer) \
  X(target_holder) X(target_variable) \
  X(alloc) X(free) X(memcpy) X(memcpy_bytes) X(memcpy_rect) \
  X(associate) X(disassociate) X(is_present) \
  X(hoard) X(unhoard) X(free_bytes) \
  X(library_context) X(library_write) X(library_read) X(library_result) X(library_wait) \
  X(current_gpu)

#define MAP_TYPES(X) \
  X(to) X(from) X(tofrom) X(alloc) X(always_to) X(always_from) X(always_tofrom) X(release) X(delete)

/// Positions and sizes count 32-bit words, or bytes where the action says so. A field that a
/// line does not name is 0.
#define FIELDS(X) \
  X(device) X(map) X(nowait) \
  /* The data: words of a host array or, with `block`, of a block from `omp_target_alloc`. */ \
  X(array) X(block) X(first) X(count) \
  /* The second operand of a copy or a region. */ \
  X(from_device) X(from_array) X(from_block) X(from_first) \
  /* A region sets `touch` words, `stride` apart, to `word * times + plus`. */ \
  X(touch) X(stride) X(times) X(plus) \
  /* Many items, records or a rectangle: `rows` runs of `count` words, `stride` apart. */ \
  X(rows) X(from_stride) \
  /* A rectangle's planes have one more row, which it leaves out. */ \
  X(planes) \
  X(noise) X(pieces) X(primary) X(stream) X(select) X(after_default_stream)

#define ACTION(name) do_##name,
enum action { ACTIONS(ACTION) };
#define MAP_TYPE(name) map_##name,
enum map_type { MAP_TYPES(MAP_TYPE) };

struct operation {
  int line;
  enum action action;
#define FIELD(name) int name;
  FIELDS(FIELD)
  /// What it observed. A region's first word is 1 more than its device's number, or 0 on the host.
  unsigned result[2];
};
// clang-format on

enum { most_threads = 4, most_operations = 1024 };

struct program {
  int thread_count;
  int uses_pthreads; ///< or else the threads of a parallel region
  int lengths[most_threads];
  struct operation operations[most_threads][most_operations];
};

/// Reads up to the next line `end`. Returns 0 at the end of the file, and exits on a bad line.
int read_program(FILE *file, struct program *program);
