// Says which libcuda.so.1 this process gets, and which devices it has. Fails if there are none.
// It asks the driver itself, so a report can't mistake the software device for a card.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { multiprocessor_count = 16, capability_major = 75, capability_minor = 76 };

static void *driver;

static void *find(const char *name) {
  void *function = dlsym(driver, name);
  if (!function) {
    printf("the driver lacks %s\n", name);
    exit(1);
  }
  return function;
}

static void check(const char *name, int code) {
  if (code != 0) {
    printf("%s returned %d\n", name, code);
    exit(1);
  }
}

#define CALL(name, parameters, ...) check(#name, ((int(*) parameters)find(#name))(__VA_ARGS__))

static int attribute(int device, int which) {
  int value = 0;
  CALL(cuDeviceGetAttribute, (int *, int, int), &value, which, device);
  return value;
}

int main(void) {
  driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (!driver) {
    printf("no NVIDIA driver: %s\n", dlerror());
    return 1;
  }
  Dl_info file;
  dladdr(find("cuInit"), &file);
  printf("Library: %s\n", file.dli_fname);

  int version = 0, count = 0;
  CALL(cuInit, (unsigned), 0);
  CALL(cuDriverGetVersion, (int *), &version);
  printf("Driver:  CUDA %d.%d\n", version / 1000, version % 1000 / 10);
  CALL(cuDeviceGetCount, (int *), &count);
  for (int ordinal = 0; ordinal < count; ordinal++) {
    int device = 0;
    char name[256] = "";
    CALL(cuDeviceGet, (int *, int), &device, ordinal);
    CALL(cuDeviceGetName, (char *, int, int), name, sizeof name, device);
    printf("Card %d:  %s, sm_%d%d, %d multiprocessors\n", ordinal, name,
           attribute(device, capability_major), attribute(device, capability_minor),
           attribute(device, multiprocessor_count));
  }
  if (count == 0)
    puts("the driver shows no device");
  return count == 0;
}
