// Compiles a CUDA kernel at run time, for a power that is known only then, and launches it on
// arrays that OpenMP has mapped. If NVRTC can't compile it, an OpenMP loop does the work.
//
//   gcc -O2 examples/nvrtc.c -o nvrtc $(gangway flags gcc cuda) $(pkg-config --cflags --libs
//   gangway)
//       -I $CUDA_HOME/include -L $CUDA_HOME/lib64 -L $CUDA_HOME/lib64/stubs -lnvrtc -lcuda
//   gangway run ./nvrtc [OPTION_FOR_NVRTC]

#include <cuda.h>
#include <gangway/gangway.h>
#include <nvrtc.h>
#include <omp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK_CUDA(call) gangway_check(GANGWAY_CUDA, call, #call)
#define CHECK_NVRTC(call) gangway_check(GANGWAY_NVRTC, call, #call)

static const char source[] =
    "extern \"C\" __global__ void raise(int count, const double *x, double *y) {\n"
    "  int at = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "  if (at >= count) return;\n"
    "  double product = 1;\n"
    "  for (int done = 0; done < POWER; done++) product *= x[at];\n"
    "  y[at] = product;\n"
    "}\n";

// PTX for the current context's GPU, to be freed; null if the source can't be compiled.
static char *compile(int power, const char *further_option) {
  CUdevice device;
  int major, minor;
  CHECK_CUDA(cuCtxGetDevice(&device));
  CHECK_CUDA(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
  CHECK_CUDA(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
  char architecture[48], definition[32];
  snprintf(architecture, sizeof architecture, "-arch=compute_%d%d", major, minor);
  snprintf(definition, sizeof definition, "-DPOWER=%d", power);
  const char *options[] = {architecture, definition, further_option};

  nvrtcProgram program;
  CHECK_NVRTC(nvrtcCreateProgram(&program, source, "raise.cu", 0, NULL, NULL));
  bool is_compiled =
      CHECK_NVRTC(nvrtcCompileProgram(program, further_option ? 3 : 2, options)) == GANGWAY_PROCEED;
  size_t size;
  CHECK_NVRTC((is_compiled ? nvrtcGetPTXSize : nvrtcGetProgramLogSize)(program, &size));
  char *text = malloc(size);
  if (text && is_compiled) {
    CHECK_NVRTC(nvrtcGetPTX(program, text));
  } else if (text) {
    CHECK_NVRTC(nvrtcGetProgramLog(program, text));
    fprintf(stderr, "%s\n", text);
    free(text);
    text = NULL;
  }
  CHECK_NVRTC(nvrtcDestroyProgram(&program));
  return text;
}

// `x` and `y` are the device's addresses. False, with nothing done, if there is no kernel.
static bool raise_with_nvrtc(int count, int power, const double *x, double *y, const char *option) {
  // The memory knows its GPU, whichever one `--bind` or OMP_DEFAULT_DEVICE has chosen.
  CUcontext context;
  CHECK_CUDA(cuPointerGetAttribute(&context, CU_POINTER_ATTRIBUTE_CONTEXT, (CUdeviceptr)y));
  CHECK_CUDA(cuCtxPushCurrent(context));
  char *ptx = compile(power, option);
  bool has_kernel = ptx != NULL;
  if (has_kernel) {
    CUmodule module;
    CUfunction kernel;
    CHECK_CUDA(cuModuleLoadData(&module, ptx));
    CHECK_CUDA(cuModuleGetFunction(&kernel, module, "raise"));
    void *arguments[] = {&count, (void *)&x, (void *)&y};
    CHECK_CUDA(cuLaunchKernel(kernel, (count + 127) / 128, 1, 1, 128, 1, 1, 0, 0, arguments, NULL));
    // OpenMP knows nothing of this kernel, so it must have ended before the next construct.
    CHECK_CUDA(cuCtxSynchronize());
    CHECK_CUDA(cuModuleUnload(module));
  }
  free(ptx);
  CHECK_CUDA(cuCtxPopCurrent(&context));
  return has_kernel;
}

int main(int argc, char **argv) {
  enum { count = 1000 };
  const int power = 3;
  double x[count], y[count], sum = 0;
  bool on_device = false, by_nvrtc = false;
#pragma omp target data map(alloc : x, y)
  {
#pragma omp target teams distribute parallel for reduction(|| : on_device)
    for (int at = 0; at < count; at++) {
      x[at] = at + 1;
      on_device = !omp_is_initial_device();
    }

    if (on_device) {
#pragma omp target data use_device_addr(x, y)
      by_nvrtc = raise_with_nvrtc(count, power, x, y, argc > 1 ? argv[1] : NULL);
    }
    if (!by_nvrtc) {
#pragma omp target teams distribute parallel for
      for (int at = 0; at < count; at++) {
        y[at] = 1;
        for (int done = 0; done < power; done++)
          y[at] *= x[at];
      }
    }

#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int at = 0; at < count; at++)
      sum += y[at];
  }
  printf("ran on: %s, by %s\n", on_device ? "device" : "host", by_nvrtc ? "NVRTC" : "OpenMP");
  printf("result: the first %d cubes add up to %.0f\n", count, sum);
  const double triangle = count * (count + 1) / 2.0;
  return sum == triangle * triangle ? 0 : 1;
}
