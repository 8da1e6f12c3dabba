// Runs a region, and then asks the driver itself which GPUs the process has. It names each by its
// number in the machine, which the software drivers put in the PCI address.
#include "check.h"

#include <dlfcn.h>

static void *function(const char *library, const char *name) {
  return dlsym(dlopen(library, RTLD_NOW | RTLD_NOLOAD), name);
}

static void print_open_cuda_gpus(void) {
  int (*count)(int *) = function("libcuda.so.1", "cuDeviceGetCount");
  int (*state)(int, unsigned *, int *) = function("libcuda.so.1", "cuDevicePrimaryCtxGetState");
  int (*attribute)(int *, int, int) = function("libcuda.so.1", "cuDeviceGetAttribute");
  enum { pci_bus = 33, first_bus = 0x81 };
  int gpus = 0;
  EXPECT_EQUAL(count(&gpus), 0);
  for (int gpu = 0; gpu < gpus; ++gpu) {
    unsigned flags = 0;
    int is_open = 0, bus = 0;
    EXPECT_EQUAL(state(gpu, &flags, &is_open) + attribute(&bus, pci_bus, gpu), 0);
    if (is_open)
      printf(" open:%d", bus - first_bus);
  }
}

static int print_hsa_gpu(unsigned long agent, void *context) {
  (void)context;
  int (*attribute)(unsigned long, int, void *) =
      function("libhsa-runtime64.so.1", "hsa_agent_get_info");
  enum { pci_location = 0xA006 };
  int location = 0;
  if (attribute(agent, pci_location, &location) == 0 && location != 0)
    printf(" set-up:%d", (location >> 8) - 1);
  return 0;
}

int main(int count, char **arguments) {
  int answer = 0;
#pragma omp target map(from : answer)
  {
    require_device();
    answer = 42;
  }
  EXPECT_EQUAL(answer, 42);
  printf("devices:%d", omp_get_num_devices());
  if (count > 1 && arguments[1][0] == 'c') {
    print_open_cuda_gpus();
  } else {
    int (*each_agent)(int (*)(unsigned long, void *), void *) =
        function("libhsa-runtime64.so.1", "hsa_iterate_agents");
    EXPECT_EQUAL(each_agent(print_hsa_gpu, NULL), 0);
    const char *list = getenv("ROCR_VISIBLE_DEVICES");
    printf(" list:%s", list != NULL ? list : "unset");
  }
  printf(".\n");
  // Only Clang's runtime and the later libgomps have it.
  const char *(*unique_id)(int) = function(NULL, "omp_get_uid_from_device");
  if (unique_id != NULL)
    printf("id: %s\n", unique_id(0));
}
