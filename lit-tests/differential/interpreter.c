// Runs the programs of a file with real constructs, and prints what each operation observed.
// The program text decides everything: this file checks nothing and knows nothing of the model.
#include "library.h"
#include "program.h"

#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// model.py has the same numbers.
enum { variable_array = 0, shared_array = 1, most_arrays = 6, most_blocks = 4, host = -1 };
enum { variable_words = 64, shared_words = 3000, noise_words = 1 << 19, most_pieces = 1024 };
enum { most_records = 40 };

// The size of a `firstprivate` array.
#ifndef PRIVATE_WORDS
#define PRIVATE_WORDS 2
#endif

#pragma omp declare target
unsigned variable[most_threads][variable_words];

static inline unsigned place(void) {
  return omp_is_initial_device() ? 0 : 1 + omp_get_device_num();
}

/// What a region does to some words. Where `times` is 0 they may be undefined, and are not read.
static inline void change(unsigned *words, int touch, int stride, unsigned times, unsigned plus,
                          unsigned *result) {
  result[0] = place();
  for (int i = 0, at = 0; i < touch; i++, at += stride) {
    const unsigned old = times ? words[at] : 0;
    result[1] += old;
    words[at] = old * times + plus;
  }
}
#pragma omp end declare target

/// A structure whose pointer is attached.
struct holder {
  unsigned tag;
  unsigned *words;
};

/// A structure that is mapped with its words.
struct record {
  int count;
  unsigned *words;
};

struct thread {
  int number;
  struct operation *next, *end;
  unsigned *arrays[most_arrays];
  unsigned *blocks[most_blocks + 1]; ///< from 1
  struct holder holders[most_arrays][most_devices];
  struct record records[most_records];
  unsigned *hoard, *pieces[most_pieces];
  unsigned *library_buffer;
};

static unsigned *noise, shared_data[shared_words];
/// libgomp refuses most copies between devices, and the interpreter then takes them through the host.
static int bounces_refused_copies;

// clang-tidy sees no directives, and so takes the cases for copies of each other.
// NOLINTBEGIN(bugprone-branch-clone, bugprone-macro-parentheses)
#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define MAP_to to
#define MAP_from from
#define MAP_tofrom tofrom
#define MAP_alloc alloc
#define MAP_release release
#define MAP_delete delete
#define MAP_always_to always, to
#define MAP_always_from always, from
#define MAP_always_tofrom always, tofrom
#define DIRECTIVE(...) PRAGMA(omp __VA_ARGS__)
/// A case of a switch on the map type, for a construct that maps the operation's section.
#define MAP_CASE(type, construct, body)                                                            \
  case map_##type: {                                                                               \
    DIRECTIVE(construct device(device) map(MAP_##type : p [first:count]))                          \
    body;                                                                                          \
  } break;

static _Noreturn void refuse(const struct operation *op) {
  fprintf(stderr, "line %d: the interpreter has no such construct\n", op->line);
  exit(2);
}

/// Adler-32, as zlib has it.
static unsigned checksum(const unsigned *words, int count) {
  const unsigned char *bytes = (const unsigned char *)words;
  unsigned long low = 1, high = 0;
  for (size_t i = 0; i < count * sizeof *words; i++)
    high += low += bytes[i];
  return high % 65521 << 16 | low % 65521;
}

static void run_until_end(struct thread *thread);

static void run_data_construct(struct thread *thread, const struct operation *op) {
  unsigned *p = thread->arrays[op->array];
  const int device = op->device, first = op->first, count = op->count;
  if (op->action == do_begin_data) {
    switch (op->map) {
      MAP_CASE(to, target data, run_until_end(thread))
      MAP_CASE(from, target data, run_until_end(thread))
      MAP_CASE(tofrom, target data, run_until_end(thread))
      MAP_CASE(alloc, target data, run_until_end(thread))
      MAP_CASE(always_tofrom, target data, run_until_end(thread))
    default: refuse(op);
    }
  } else if (op->action == do_enter_data && op->nowait) {
    switch (op->map) {
      MAP_CASE(to, target enter data nowait depend(inout : p[0]), )
    default: refuse(op);
    }
  } else if (op->action == do_enter_data) {
    switch (op->map) {
      MAP_CASE(to, target enter data, )
      MAP_CASE(alloc, target enter data, )
      MAP_CASE(always_to, target enter data, )
    default: refuse(op);
    }
  } else if (op->nowait) {
    switch (op->map) {
      MAP_CASE(from, target exit data nowait depend(inout : p[0]), )
    default: refuse(op);
    }
  } else {
    switch (op->map) {
      MAP_CASE(from, target exit data, )
      MAP_CASE(always_from, target exit data, )
      MAP_CASE(release, target exit data, )
      MAP_CASE(delete, target exit data, )
    default: refuse(op);
    }
  }
}

static void run_update(struct thread *thread, const struct operation *op) {
  unsigned *p = thread->arrays[op->array];
  const int device = op->device, first = op->first, count = op->count;
  char *bytes = (char *)p;
  if (op->action == do_update_bytes && op->map == map_to) {
#pragma omp target update device(device) to(bytes[first : count])
  } else if (op->action == do_update_bytes) {
#pragma omp target update device(device) from(bytes[first : count])
  } else if (op->map == map_to && op->nowait) {
#pragma omp target update device(device) to(p[first : count]) nowait depend(inout : p[0])
  } else if (op->nowait) {
#pragma omp target update device(device) from(p[first : count]) nowait depend(inout : p[0])
  } else if (op->map == map_to) {
#pragma omp target update device(device) to(p[first : count])
  } else {
#pragma omp target update device(device) from(p[first : count])
  }
}

/// One directive on eight items.
static void run_many(struct thread *thread, const struct operation *op) {
  const int device = op->device, n = op->count, stride = op->stride;
  unsigned *a = thread->arrays[op->array] + op->first, *b = a + stride, *c = b + stride;
  unsigned *d = c + stride, *e = d + stride, *f = e + stride, *g = f + stride, *h = g + stride;
#define ITEMS a [0:n], b [0:n], c [0:n], d [0:n], e [0:n], f [0:n], g [0:n], h [0:n]
  if (op->action == do_enter_many) {
    DIRECTIVE(target enter data device(device) map(to : ITEMS))
  } else if (op->action == do_exit_many) {
    DIRECTIVE(target exit data device(device) map(from : ITEMS))
  } else if (op->map == map_to) {
    DIRECTIVE(target update device(device) to(ITEMS))
  } else {
    DIRECTIVE(target update device(device) from(ITEMS))
  }
}

/// Observes the host's tag, and whether the host's pointer is still its own.
static void run_attachment(struct thread *thread, struct operation *op) {
  struct holder *holder = &thread->holders[op->array][op->device];
  const int device = op->device, first = op->first, count = op->count;
  if (op->action == do_attach) {
    *holder = (struct holder){op->plus, thread->arrays[op->array]};
#pragma omp target enter data device(device) map(to : holder[0 : 1])
#pragma omp target enter data device(device) map(to : holder -> words[first : count])
  } else if (op->action == do_detach) {
#pragma omp target exit data device(device) map(from : holder -> words[first : count])
#pragma omp target exit data device(device) map(from : holder[0 : 1])
  } else if (op->map == map_to) {
    holder->tag = op->plus;
#pragma omp target update device(device) to(holder[0 : 1])
  } else {
#pragma omp target update device(device) from(holder[0 : 1])
  }
  op->result[0] = holder->tag;
  op->result[1] = holder->words == thread->arrays[op->array];
}

// Every region uploads its result's words. LLVM's runtime launches a region that uploads nothing in
// whichever CUDA context the thread has.
#define TARGET target map(tofrom : result [0:2])
#define CHANGE(words) change(words, touch, stride, times, plus, result)

static void run_region(struct thread *thread, struct operation *op) {
  unsigned *p = thread->arrays[op->array], *result = op->result;
  const int device = op->device, first = op->first, count = op->count;
  const int touch = op->touch, stride = op->stride;
  const unsigned times = op->times, plus = op->plus;
  if (op->action == do_target && op->nowait) {
    switch (op->map) {
      MAP_CASE(tofrom, TARGET nowait depend(inout : p[0]), CHANGE(p + first))
    default: refuse(op);
    }
  } else if (op->action == do_target) {
    switch (op->map) {
      MAP_CASE(to, TARGET, CHANGE(p + first))
      MAP_CASE(from, TARGET, CHANGE(p + first))
      MAP_CASE(tofrom, TARGET, CHANGE(p + first))
      MAP_CASE(alloc, TARGET, CHANGE(p + first))
      MAP_CASE(always_to, TARGET, CHANGE(p + first))
      MAP_CASE(always_from, TARGET, CHANGE(p + first))
      MAP_CASE(always_tofrom, TARGET, CHANGE(p + first))
    default: refuse(op);
    }
  } else if (op->action == do_target_depend) {
    DIRECTIVE(TARGET device(device) map(tofrom : p [first:count]) depend(inout : p[0]))
    CHANGE(p + first);
  } else if (op->action == do_target_pair) {
    const unsigned *source = thread->arrays[op->from_array];
    const int start = op->from_first;
    unsigned terms[PRIVATE_WORDS] = {plus, times};
    DIRECTIVE(TARGET device(device) map(tofrom : p [first:count]) map(to : source [start:1])
                  firstprivate(terms))
    change(p + first, touch, stride, terms[1], terms[0] + source[start], result);
  } else if (op->action == do_target_pointer) {
    unsigned *block = thread->blocks[op->block];
    DIRECTIVE(TARGET device(device) is_device_ptr(block))
    CHANGE(block + first);
  } else if (op->action == do_target_holder) {
    struct holder *holder = &thread->holders[op->array][device];
    DIRECTIVE(TARGET device(device) map(tofrom : holder [0:1]))
    change(holder->words + first, touch, stride, times, plus + holder->tag++, result);
  } else {
    const int row = thread->number;
    DIRECTIVE(TARGET device(device))
    CHANGE(variable[row] + first);
  }
}

#ifdef __clang__
#pragma omp declare mapper(struct record each) map(each, each.words[0 : each.count])

#pragma omp declare target
static void change_records(const struct record *records, int count, unsigned times, unsigned plus,
                           unsigned *result) {
  for (int i = 0; i < count; i++)
    change(records[i].words + records[i].count - 1, 1, 1, times, plus, result);
}
#pragma omp end declare target

static void unmap_leaked(const char *records, int device) {
#ifdef LEAKS_RECORDS
#pragma omp target exit data device(device) map(delete : records[0 : 1])
#endif
}

/// A region maps the records itself, or with `map=alloc` finds them mapped. The other directives
/// observe how many of the host's pointers are still its own.
static void run_records(struct thread *thread, struct operation *op) {
  struct record *records = thread->records;
  unsigned *p = thread->arrays[op->array] + op->first, *result = op->result;
  const int device = op->device, rows = op->rows;
  const unsigned times = op->times, plus = op->plus;
  if (op->action == do_target_records && op->map == map_alloc) {
    char *bytes = (char *)records;
    DIRECTIVE(TARGET device(device) map(alloc : bytes [0:1]))
    change_records((struct record *)bytes, rows, times, plus, result);
    return;
  }
  for (int i = 0; i < rows; i++)
    if (op->action == do_enter_records || op->action == do_target_records)
      records[i] = (struct record){op->count, p + (size_t)i * op->stride};
  if (op->action == do_target_records) {
    DIRECTIVE(TARGET device(device) map(tofrom : records [0:rows]))
    change_records(records, rows, times, plus, result);
    unmap_leaked((char *)records, device);
    return;
  }
  if (op->action == do_enter_records) {
#pragma omp target enter data device(device) map(to : records[0 : rows])
  } else if (op->action == do_exit_records) {
#pragma omp target exit data device(device) map(from : records[0 : rows])
    unmap_leaked((char *)records, device);
  } else if (op->map == map_to) {
#pragma omp target update device(device) to(records[0 : rows])
  } else {
#pragma omp target update device(device) from(records[0 : rows])
  }
  for (int i = 0; i < rows; i++)
    result[0] += records[i].words == p + (size_t)i * op->stride;
}

void *llvm_omp_target_alloc_shared(size_t bytes, int device);
void llvm_omp_target_free_shared(void *memory, int device);

/// The host copies a section to shared memory, a region changes that, and the host copies it back.
static void run_shared(struct thread *thread, struct operation *op) {
  unsigned *p = thread->arrays[op->array] + op->first, *result = op->result;
  const int device = op->device, touch = op->touch, stride = op->stride;
  const unsigned times = op->times, plus = op->plus;
  const size_t bytes = op->count * sizeof *p;
  unsigned *shared = memcpy(llvm_omp_target_alloc_shared(bytes, device), p, bytes);
  DIRECTIVE(TARGET device(device) is_device_ptr(shared))
  CHANGE(shared);
  memcpy(p, shared, bytes);
  llvm_omp_target_free_shared(shared, device);
}
#else
static void run_records(struct thread *thread, struct operation *op) { refuse(op); }
static void run_shared(struct thread *thread, struct operation *op) { refuse(op); }
#endif
// NOLINTEND(bugprone-branch-clone, bugprone-macro-parentheses)

static void run_teams(struct thread *thread, struct operation *op) {
  unsigned *p = thread->arrays[op->array], *result = op->result;
  const int device = op->device, first = op->first, count = op->count;
  const int touch = op->touch, stride = op->stride;
  const unsigned times = op->times, plus = op->plus;
  if (op->action == do_teams) {
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(2) device(device)       \
    map(tofrom : p[first : count], result[0 : 2])
    for (int i = 0; i < touch; i++) {
      p[first + i * stride] = p[first + i * stride] * times + plus;
      if (i == touch - 1)
        result[0] = place();
    }
    return;
  }
  unsigned sum = 0;
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(2) device(device)       \
    map(to : p[first : count]) map(tofrom : result[0 : 1], sum) reduction(+ : sum)
  for (int i = 0; i < touch; i++) {
    sum += p[first + i * stride];
    if (i == touch - 1)
      result[0] = place();
  }
  result[1] = sum;
}

static int number_of(int device) { return device == host ? omp_get_initial_device() : device; }

static int copy_bytes(const struct operation *op, void *to, const void *from, size_t bytes,
                      size_t to_offset, size_t from_offset) {
  const int to_device = number_of(op->device), from_device = number_of(op->from_device);
  int failed = omp_target_memcpy(to, from, bytes, to_offset, from_offset, to_device, from_device);
  if (failed && bounces_refused_copies) {
    void *buffer = malloc(bytes);
    failed = omp_target_memcpy(buffer, from, bytes, 0, from_offset, number_of(host), from_device) ||
             omp_target_memcpy(to, buffer, bytes, to_offset, 0, to_device, number_of(host));
    free(buffer);
  }
  return failed != 0;
}

/// Observes whether the routine failed.
static void run_copy(struct thread *thread, struct operation *op) {
  unsigned *to = op->block ? thread->blocks[op->block] : thread->arrays[op->array];
  unsigned *from = op->from_block ? thread->blocks[op->from_block] : thread->arrays[op->from_array];
  const size_t unit = op->action == do_memcpy_bytes ? 1 : sizeof *to;
  if (op->action != do_memcpy_rect) {
    op->result[0] =
        copy_bytes(op, to, from, op->count * unit, op->first * unit, op->from_first * unit);
    return;
  }
  // A single plane is given as two dimensions.
  const int flat = op->planes == 1;
  const size_t height = op->rows + 1, volume[] = {op->planes, op->rows, op->count};
  const size_t to_shape[] = {op->planes, height, op->stride}, to_corner[] = {0, 1, op->first};
  const size_t from_shape[] = {op->planes, height, op->from_stride};
  const size_t from_corner[] = {0, 0, op->from_first};
  const int failed = omp_target_memcpy_rect(
      to, from, unit, 3 - flat, volume + flat, to_corner + flat, from_corner + flat,
      to_shape + flat, from_shape + flat, number_of(op->device), number_of(op->from_device));
  op->result[0] = failed && !bounces_refused_copies;
  for (size_t row = 0; failed && bounces_refused_copies && row < op->planes * height; row++)
    if (row % height != op->rows)
      op->result[0] |=
          copy_bytes(op, to, from, op->count * unit, ((row + 1) * op->stride + op->first) * unit,
                     (row * op->from_stride + op->from_first) * unit);
}

/// Takes or returns many pieces of device memory, with `map=alloc` by constructs and otherwise by
/// routines. Observes how many it has.
static void run_hoard(struct thread *thread, struct operation *op) {
  const int device = op->device, count = op->count;
  if (op->action == do_hoard)
    thread->hoard = malloc(sizeof(unsigned) * count * op->pieces);
  for (int i = 0; i < op->pieces; i++) {
    unsigned *p = thread->hoard + (size_t)i * count;
    if (op->map == map_alloc && op->action == do_hoard) {
#pragma omp target enter data device(device) map(alloc : p[0 : count])
    } else if (op->map == map_alloc) {
#pragma omp target exit data device(device) map(release : p[0 : count])
    } else if (op->action == do_hoard) {
      thread->pieces[i] = omp_target_alloc(count * sizeof *p, device);
    } else {
      omp_target_free(thread->pieces[i], device);
      thread->pieces[i] = NULL;
    }
    op->result[0] += thread->pieces[i] || omp_target_is_present(p, device);
  }
  if (op->action == do_unhoard)
    free(thread->hoard);
}

static void run_library_copy(struct thread *thread, const struct operation *op) {
  unsigned *p = (op->block ? thread->blocks[op->block] : thread->arrays[op->array]) + op->first;
  unsigned *on_device = p;
  if (!op->block) {
#pragma omp target data device(op->device) use_device_ptr(p)
    on_device = p;
  }
  if (op->select)
    library_select(op->device, on_device);
  if (op->after_default_stream)
    library_wait_for_default_stream();
  const size_t bytes = op->count * sizeof *p;
  if (op->action == do_library_write) {
    library_copy(op->device, op->stream, to_device, on_device, noise + op->noise, bytes);
  } else {
    thread->library_buffer = memset(library_allocate_host(bytes), 0, bytes);
    library_copy(op->device, op->stream, to_host, thread->library_buffer, on_device, bytes);
  }
}

static void run(struct thread *thread, struct operation *op) {
  unsigned **array = &thread->arrays[op->array], **block = &thread->blocks[op->block];
  const size_t word = sizeof **array, bytes = op->count * word;
  switch (op->action) {
  case do_array: *array = memcpy(malloc(bytes), noise + op->noise, bytes); break;
  case do_fill: memcpy(*array + op->first, noise + op->noise, bytes); break;
  case do_checksum: op->result[0] = checksum(*array, op->count); break;
  case do_enter_data:
  case do_exit_data:
  case do_begin_data: run_data_construct(thread, op); break;
  case do_end_data: refuse(op);
  case do_update:
  case do_update_bytes: run_update(thread, op); break;
  case do_enter_many:
  case do_update_many:
  case do_exit_many: run_many(thread, op); break;
  case do_enter_records:
  case do_update_records:
  case do_exit_records:
  case do_target_records: run_records(thread, op); break;
  case do_target_shared: run_shared(thread, op); break;
  case do_taskwait: {
#pragma omp taskwait
  } break;
  case do_attach:
  case do_detach:
  case do_update_holder: run_attachment(thread, op); break;
  case do_target:
  case do_target_pair:
  case do_target_depend:
  case do_target_pointer:
  case do_target_holder:
  case do_target_variable: run_region(thread, op); break;
  case do_teams:
  case do_reduce: run_teams(thread, op); break;
  case do_alloc:
    *block = omp_target_alloc(bytes, op->device);
    op->result[0] = *block == NULL;
    break;
  case do_free: omp_target_free(*block, op->device); break;
  case do_memcpy:
  case do_memcpy_bytes:
  case do_memcpy_rect: run_copy(thread, op); break;
  case do_associate:
    op->result[0] = omp_target_associate_ptr(*array + op->first, *block, bytes,
                                             op->from_first * word, op->device);
    break;
  case do_disassociate:
    op->result[0] = omp_target_disassociate_ptr(*array + op->first, op->device);
    break;
  case do_is_present:
    op->result[0] = !!omp_target_is_present(*array + op->first, op->device);
    break;
  case do_hoard:
  case do_unhoard: run_hoard(thread, op); break;
  case do_free_bytes: op->result[0] = library_free_bytes(op->device); break;
  case do_library_context: library_make_context(op->device, op->primary); break;
  case do_library_write:
  case do_library_read: run_library_copy(thread, op); break;
  case do_library_result:
    op->result[0] = checksum(thread->library_buffer, op->count);
    library_wait();
    library_free_host(thread->library_buffer);
    break;
  case do_library_wait: library_wait(); break;
  case do_current_gpu: op->result[0] = library_current_gpu(); break;
  }
}

/// Up to the end of the thread's operations, or of the innermost `target data`.
static void run_until_end(struct thread *thread) {
  while (thread->next != thread->end) {
    struct operation *op = thread->next++;
    if (op->action == do_end_data)
      return;
    run(thread, op);
  }
}

static void *run_thread(void *argument) {
  struct thread *thread = argument;
  thread->arrays[variable_array] = variable[thread->number];
  thread->arrays[shared_array] = shared_data;
  run_until_end(thread);
  for (int array = shared_array + 1; array < most_arrays; array++)
    free(thread->arrays[array]);
  return NULL;
}

static void run_program(struct program *program) {
  const int count = program->thread_count;
  struct thread threads[most_threads];
  for (int i = 0; i < count; i++) {
    struct operation *first = program->operations[i];
    threads[i] = (struct thread){.number = i, .next = first, .end = first + program->lengths[i]};
  }
  if (program->uses_pthreads) {
    pthread_t others[most_threads];
    for (int i = 1; i < count; i++)
      if (pthread_create(&others[i], NULL, run_thread, &threads[i]) != 0)
        abort();
    run_thread(&threads[0]);
    for (int i = 1; i < count; i++)
      pthread_join(others[i], NULL);
  } else {
#pragma omp parallel num_threads(count)
    run_thread(&threads[omp_get_thread_num()]);
  }
}

int main(int argc, char **argv) {
  bounces_refused_copies = argc == 3 && strcmp(argv[2], "--bounce") == 0;
  FILE *file = argc == 2 + bounces_refused_copies ? fopen(argv[1], "r") : NULL;
  if (!file) {
    fprintf(stderr, "Usage: %s FILE-OF-PROGRAMS [--bounce]\n", argv[0]);
    return 2;
  }
  noise = library_allocate_host(noise_words * sizeof *noise);
  for (unsigned i = 0; i < noise_words; i++)
    noise[i] = i * 2654435761U;
  memcpy(shared_data, noise, sizeof shared_data);

  static struct program program;
  while (read_program(file, &program)) {
    run_program(&program);
    for (int thread = 0; thread < program.thread_count; thread++)
      for (int i = 0; i < program.lengths[thread]; i++) {
        const struct operation *op = &program.operations[thread][i];
        printf("%d %u %u\n", op->line, op->result[0], op->result[1]);
      }
    fflush(stdout);
  }
  fclose(file);
}
