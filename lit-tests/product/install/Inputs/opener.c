// Opens the library that it is given, as Python would, and calls its region.
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
  void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
  int (*ran_on_host)(void) = library ? (int (*)(void))dlsym(library, "ran_on_host") : NULL;
  if (!ran_on_host) {
    fprintf(stderr, "%s\n", dlerror());
    return 2;
  }
  return ran_on_host();
}
