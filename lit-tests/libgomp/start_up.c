// Preloaded, it replaces a program's `main` with one that only opens device 0. The driver's counts
// are then those of the plugin's start-up, with the program's own images.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>

typedef int Main(int, char **, char **);
typedef int Start(Main *, int, char **, void *, void *, void *, void *);

static int open_device(int argc, char **argv, char **environment) {
  (void)argv;
  (void)environment;
  int (*is_present)(const void *, int) = dlsym(RTLD_DEFAULT, "omp_target_is_present");
  return is_present == NULL || is_present(&argc, 0);
}

int __libc_start_main(Main *own, int argc, char **argv, void *init, void *fini, void *loader_fini,
                      void *stack_end) {
  (void)own;
  Start *start = dlsym(RTLD_NEXT, "__libc_start_main");
  return start(open_device, argc, argv, init, fini, loader_fini, stack_end);
}
