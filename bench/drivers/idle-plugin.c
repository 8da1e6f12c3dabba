// A plugin for GCC 14's libgomp that does nothing. What a region takes with it is libgomp's and the
// program's share.

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

unsigned GOMP_OFFLOAD_version(void) { return 3; }
const char *GOMP_OFFLOAD_get_name(void) { return "nvptx"; }
unsigned GOMP_OFFLOAD_get_caps(void) { return 4; } // OpenMP
int GOMP_OFFLOAD_get_type(void) { return 5; }      // nvptx
int GOMP_OFFLOAD_get_num_devices(void) { return 1; }
bool GOMP_OFFLOAD_init_device(void) { return true; }
bool GOMP_OFFLOAD_fini_device(void) { return true; }
bool GOMP_OFFLOAD_unload_image(void) { return true; }
uintptr_t GOMP_OFFLOAD_alloc(void) { return 1 << 20; }
bool GOMP_OFFLOAD_free(void) { return true; }
bool GOMP_OFFLOAD_host2dev(void) { return true; }
bool GOMP_OFFLOAD_dev2host(void) { return true; }
bool GOMP_OFFLOAD_dev2dev(void) { return true; }
void GOMP_OFFLOAD_run(void) {}

/// The benchmark has no device variables. The last entry is for control variables, and stays empty.
int GOMP_OFFLOAD_load_image(int device, unsigned version, const unsigned *image,
                            uintptr_t (**table)[2]) {
  (void)device, (void)version;
  int functions = (int)image[40 / sizeof *image];
  *table = calloc(functions + 1, sizeof **table);
  if (!*table)
    return -1;
  for (int index = 0; index < functions; index++) {
    (*table)[index][0] = index + 1;
    (*table)[index][1] = index + 2;
  }
  return functions + 1;
}
