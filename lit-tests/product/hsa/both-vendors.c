// One binary with both images runs on a device of each vendor, and uses one if the other is broken.
// RUN: build() { %{cc} -O2 %s -o $1 $(%gangway flags %{cc} $1 ${2:+--arch $2}) \
// RUN:   -B %{source}/lit-tests/harness/quick-link/; }
// RUN: both() { GANGWAY_SIM_ARCH=%{amd-processor} %expect "$@"; } && run='%gangway run --simulate cuda,hsa'
// RUN: build cuda,hsa %{amd-processor}
// RUN: for mode in '' --plain; do both device -- $run $mode -- ./cuda,hsa && \
// RUN:   grep -x 'lanes: 32 64' stdout.txt || exit; done
// RUN: both device -- $run --devices 2 -- ./cuda,hsa && grep -x 'lanes: 32 32 64 64' stdout.txt
//
// RUN: both device+warning 'leaving out NVIDIA GPUs' '\(803\)' \
// RUN:   -- $run --require-device --fault cuInit:803 -- ./cuda,hsa && grep -x 'lanes: 64' stdout.txt
// RUN: both device+warning 'leaving out AMD GPUs' '\(0x1000\)' \
// RUN:   -- $run --require-device --fault hsa_init:0x1000 -- ./cuda,hsa && grep -x 'lanes: 32' stdout.txt
// RUN: both device -- $run --fault cuInit:100 -- ./cuda,hsa && grep -x 'lanes: 64' stdout.txt
// RUN: both host+warning '\(803\)' 'for AMD GPUs: .*\(0x1000\)' \
// RUN:   -- $run --fault cuInit:803 --fault hsa_init:0x1000 -- ./cuda,hsa
// RUN: both fatal 'device 1: .* failed' -- $run --fault hsa_queued_kernel:EXCEPTION:2 -- ./cuda,hsa
//
// A vendor for which there is no image is started only to explain why nothing can serve.
// RUN: build cuda
// RUN: GANGWAY_SIM_CALL_COUNTS=counts both device -- $run -- ./cuda && grep cuInit counts && not grep hsa_ counts
// RUN: both host+warning 'no code for AMD GPUs' -- $run --fault cuInit:100 -- ./cuda
// RUN: both host+warning 'INVALID_AGENT' -- $run --fault cuInit:100 --fault hsa_agent_get_info:INVALID_AGENT -- ./cuda

#include "../policy/Inputs/answer.h"

enum { length = 100 };

#pragma omp declare target
int lanes_of_nvidia(void) { return 32; }
int lanes_of_amd(void) { return 64; }
#pragma omp declare variant(lanes_of_nvidia) match(construct = {target}, device = {arch(nvptx)})
#pragma omp declare variant(lanes_of_amd) match(construct = {target}, device = {arch(gcn)})
int lanes(void) { return 0; }
#pragma omp end declare target

static void copy(int *to, int to_device, const int *from, int from_device) {
  CHECK(omp_target_memcpy(to, from, length * sizeof *to, 0, 0, to_device, from_device), 0);
}

/// The data goes from device to device, and each adds to it.
int main(void) {
  const int devices = omp_get_num_devices();
  int data[length] = {0};
  int *holder = data;
  int holders_device = omp_get_initial_device();
  int places = devices == 0 ? on_host : 0;
  printf("lanes:");
  for (int device = 0; device < devices; ++device) {
    int *own = omp_target_alloc(sizeof data, device);
    copy(own, device, holder, holders_device);
    int width = 0;
    int number = -1;
#pragma omp target device(device) is_device_ptr(own) map(tofrom : places, width, number)
    {
      for (int i = 0; i < length; ++i)
        own[i] += i;
      places |= place();
      width = lanes();
      number = omp_get_device_num();
    }
    CHECK(number, device);
    printf(" %d", width);
    holder = own;
    holders_device = device;
  }
  printf("\n");
  copy(data, omp_get_initial_device(), holder, holders_device);
  for (int i = 0; i < length; ++i)
    CHECK(data[i], (long)i * devices);
  return finish(places);
}
