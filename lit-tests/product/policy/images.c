// Programs and libraries with no code, or the wrong code, for the device. libgomp would run their
// regions on the host and their data constructs on the device, and so lose the results.
// RUN: %{cc} -O2 %S/Inputs/library.c -o libhost.so -fopenmp -foffload=disable -shared -fPIC
// RUN: %{cc} -O2 %S/Inputs/library.c -o libdevice.so %{flags} -shared -fPIC
//
// RUN: %{cc} -O2 %s -o no-image -fopenmp -foffload=disable
// RUN: %expect host+warning 'no-image has target regions, but no code' 'cure: .*-foffload=nvptx-none' \
// RUN:   -- %run -- ./no-image held
// RUN: %expect host -- %run --fault cuInit:100 -- ./no-image
// RUN: %expect fatal 'no code' -- %run --require-device -- ./no-image
//
// RUN: %compile -foffload-options=nvptx-none=-misa=sm_80
// RUN: %expect host+warning 'code for sm_80.* sm_70' 'march=sm_70' -- %run --arch sm_70 -- %t
// The cure names an architecture that every GCC knows.
// RUN: %expect host+warning 'cure: .*=-march=sm_80; .* --arch sm_89' -- %run --arch sm_89 -- ./no-image held
// RUN: %expect device+warning 'leaving out NVIDIA GPU 0' -- %run --devices 2 --arch sm_70,sm_90 -- %t
//
// A library that is there at the count keeps the whole program on the host. LD_PRELOAD puts it
// there as linking does.
// RUN: %expect host+warning 'libhost.so has target regions, but no code' \
// RUN:   -- %run -- env LD_PRELOAD=./libhost.so %t ./libhost.so add_within_data_in_library
//
// So does one that is opened before the first device construct.
// RUN: %expect host+warning 'libhost.so has' -- %run -- %t ./libhost.so add_within_data_in_library early
//
// One that comes later can't, so it is safe only while no data stays on the device.
// RUN: %expect fatal 'libhost.so has target regions, but no code' \
// RUN:   -- %run -- %t ./libhost.so add_within_data_in_library
// RUN: %expect both+warning 'libhost.so' -- %run -- %t ./libhost.so add_in_library
// RUN: %expect fatal 'libhost.so' -- %run --require-device -- %t ./libhost.so add_in_library
// RUN: %expect fatal 'libhost.so' -- %run -- %t ./libhost.so add_in_library held
//
// Once the device has one image, the failure of another is fatal, whatever the code and the call.
// RUN: GANGWAY_SIM_CALL_COUNTS=counts %expect device -- %run -- %t ./libdevice.so add_in_library held
// RUN: %expect fatal '\(218\)' "host can't take over" \
// RUN:   -- %run --fault cuLinkComplete:218:2 -- %t ./libdevice.so add_in_library held
// RUN: for nth in $(seq $(sed -n 's/^cuCtxGetId //p' counts)); do \
// RUN:   { timeout 100 %run --fault cuCtxGetId:2:$nth -- %t ./libdevice.so add_in_library held || test $? = 1; } \
// RUN:   | not grep -E 'wrong|both' || exit; done
// RUN: %expect fatal 'cuModuleUnload' -- %run --fault cuModuleUnload:999 -- %t ./libdevice.so add_in_library
// RUN: %expect host+warning -- %run --fault cuLinkComplete:218 -- %t ./libdevice.so add_in_library held

#include "Inputs/answer.h"

#include <dlfcn.h>

static int add(int *value) {
  int places = 0;
#pragma omp target map(tofrom : places, value[0 : 1])
  {
    ++*value;
    places = place();
  }
  return places;
}

/// Takes a library and its function, and then `early` to open it first, or `held` to keep the
/// value mapped throughout.
int main(int argc, char **argv) {
  int value = 0;
  int places = 0;
  if (strcmp(argv[argc - 1], "early") == 0)
    dlopen(argv[1], RTLD_NOW);
#pragma omp target data map(tofrom : value) if (strcmp(argv[argc - 1], "held") == 0)
  {
    places = add(&value);
    void *library = argc > 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (library != NULL)
      places |= ((int (*)(int *))dlsym(library, argv[2]))(&value);
    places |= add(&value);
    if (library != NULL)
      dlclose(library);
  }
  CHECK(value, argc > 2 ? 3 : 2);
  return finish(places);
}
