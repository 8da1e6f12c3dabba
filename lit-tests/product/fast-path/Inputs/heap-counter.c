// Counts the calls to the heap that come from libgangway.so, which has its own `new`.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <string.h>

// NOLINTBEGIN(bugprone-reserved-identifier): glibc's names
void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);
void *__libc_realloc(void *memory, size_t bytes);
void *__libc_memalign(size_t alignment, size_t bytes);
// NOLINTEND(bugprone-reserved-identifier)

static atomic_long calls;

static void count(void *caller) {
  // Unlike `dladdr`, this takes no lock.
  struct dl_find_object object;
  if (_dl_find_object(caller, &object) == 0 &&
      strstr(object.dlfo_link_map->l_name, "libgangway.so") != NULL)
    calls++;
}

#define COUNTED(call) (count(__builtin_return_address(0)), call)

void *malloc(size_t bytes) { return COUNTED(__libc_malloc(bytes)); }
void *calloc(size_t number, size_t bytes) { return COUNTED(__libc_calloc(number, bytes)); }
void *realloc(void *memory, size_t bytes) { return COUNTED(__libc_realloc(memory, bytes)); }
void *aligned_alloc(size_t alignment, size_t bytes) {
  return COUNTED(__libc_memalign(alignment, bytes));
}

/// Those since the last time that it was asked.
long heap_calls(void) { return atomic_exchange(&calls, 0); }
