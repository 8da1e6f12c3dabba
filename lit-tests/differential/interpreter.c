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

struct thread {
  int number;
  struct operation *next, *end;
  unsigned *arrays[most_arrays];
  unsigned *blocks[most_blocks + 1]; ///< from 1
  struct holder holders[most_arrays][most_devices];
  unsigned *hoard, *pieces[most_pieces];
  unsigned *library_buffer;
};

static unsigned *noise, shared_data[shared_words];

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
  if (op->map == map_to && op->nowait) {
#pragma omp target update device(device) to(p[first : count]) nowait depend(inout : p[0])
  } else if (op->nowait) {
#pragma omp target update device(device) from(p[first : count]) nowait depend(inout : p[0])
  } else if (op->map == map_to) {
#pragma omp target update device(device) to(p[first : count])
  } else {
#pragma omp target update device(device) from(p[first : count])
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

/// Observes whether the routine failed.
static void run_copy(struct thread *thread, struct operation *op) {
  unsigned *to = op->block ? thread->blocks[op->block] : thread->arrays[op->array];
  unsigned *from = op->from_block ? thread->blocks[op->from_block] : thread->arrays[op->from_array];
  const int to_device = number_of(op->device), from_device = number_of(op->from_device);
  const size_t word = sizeof *to;
  if (op->action == do_memcpy) {
    op->result[0] = 0 != omp_target_memcpy(to, from, op->count * word, op->first * word,
                                           op->from_first * word, to_device, from_device);
    return;
  }
  const size_t volume[] = {op->rows, op->count}, shape[] = {op->rows, op->stride};
  const size_t to_corner[] = {0, op->first}, from_corner[] = {0, op->from_first};
  op->result[0] = 0 != omp_target_memcpy_rect(to, from, word, 2, volume, to_corner, from_corner,
                                              shape, shape, to_device, from_device);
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
  case do_update: run_update(thread, op); break;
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
  FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
  if (!file) {
    fprintf(stderr, "Usage: %s FILE-OF-PROGRAMS\n", argv[0]);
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
