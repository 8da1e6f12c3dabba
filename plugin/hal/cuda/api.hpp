/// The part of the CUDA driver interface that the plugin uses, written out so that no toolkit is
/// needed to build. A test compares the lists with the real cuda.h. Versioned names are explicit,
/// because what a bare name means depends on the header. All are in drivers from CUDA 11.0 on,
/// but for the list of later ones.
#pragma once

#include <cstddef>

struct CUctx_st;
struct CUevent_st;
struct CUfunc_st;
struct CUlinkState_st;
struct CUmod_st;
struct CUstream_st;

namespace gangway::cuda {

using CUcontext = CUctx_st *;
using CUevent = CUevent_st *;
using CUfunction = CUfunc_st *;
using CUlinkState = CUlinkState_st *;
using CUmodule = CUmod_st *;
using CUstream = CUstream_st *;
using CUdevice = int;
using CUdeviceptr = unsigned long long;
using CUresult = int;
/// Stands for any of cuda.h's enumerations.
using CUenum = int;

struct CUuuid {
  char bytes[16];
};

struct CUDA_MEMCPY3D {
  struct End {
    std::size_t x_bytes;
    std::size_t y;
    std::size_t z;
    std::size_t level_of_detail;
    CUenum memory_type;
    void *host;
    CUdeviceptr device;
    void *array;
    /// Null, except in a copy between GPUs.
    CUcontext context;
    std::size_t pitch;
    std::size_t height;
  };
  End from;
  End to;
  std::size_t width_bytes;
  std::size_t height;
  std::size_t depth;
};
using CUDA_MEMCPY3D_PEER = CUDA_MEMCPY3D;

// clang-format off
#define GANGWAY_CUDA_CONSTANTS(X) \
  X(CUDA_SUCCESS, 0) \
  X(CUDA_ERROR_INVALID_VALUE, 1) \
  X(CUDA_ERROR_OUT_OF_MEMORY, 2) \
  X(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, 217) \
  X(CUDA_ERROR_NOT_READY, 600) \
  X(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, 704) \
  X(CUDA_ERROR_CONTEXT_IS_DESTROYED, 709) \
  X(CUDA_ERROR_TOO_MANY_PEERS, 711) \
  X(CUDA_ERROR_UNKNOWN, 999) \
  X(CU_COMPUTEMODE_PROHIBITED, 2) \
  X(CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 13) \
  X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16) \
  X(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, 20) \
  X(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, 33) \
  X(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID, 34) \
  X(CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, 41) \
  X(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, 50) \
  X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
  X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
  X(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, 82) \
  X(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, 88) \
  X(CU_EVENT_BLOCKING_SYNC, 1) \
  X(CU_EVENT_DISABLE_TIMING, 2) \
  X(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0) \
  X(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1) \
  X(CU_FUNC_ATTRIBUTE_NUM_REGS, 4) \
  X(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8) \
  X(CU_JIT_MAX_REGISTERS, 0) \
  X(CU_JIT_ERROR_LOG_BUFFER, 5) \
  X(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6) \
  X(CU_JIT_OPTIMIZATION_LEVEL, 7) \
  X(CU_JIT_INPUT_PTX, 1) \
  X(CU_LIMIT_STACK_SIZE, 0) \
  X(CU_LIMIT_MALLOC_HEAP_SIZE, 2) \
  X(CU_MEM_ATTACH_GLOBAL, 1) \
  X(CU_MEMORYTYPE_HOST, 1) \
  X(CU_MEMORYTYPE_DEVICE, 2) \
  X(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, 11) \
  X(CU_POINTER_ATTRIBUTE_RANGE_SIZE, 12) \
  X(CU_POINTER_ATTRIBUTE_ACCESS_FLAGS, 16) \
  X(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2) \
  X(CU_STREAM_DEFAULT, 0) \
  X(CU_STREAM_NON_BLOCKING, 1)

/// X(exported name, parameters). Every function returns a CUresult.
#define GANGWAY_CUDA_FUNCTIONS(X) \
  X(cuInit, (unsigned)) \
  X(cuDriverGetVersion, (int *)) \
  X(cuDeviceGetUuid, (CUuuid *, CUdevice)) \
  X(cuDeviceGet, (CUdevice *, int)) \
  X(cuDeviceGetCount, (int *)) \
  X(cuDeviceGetName, (char *, int, CUdevice)) \
  X(cuDeviceGetAttribute, (int *, CUenum, CUdevice)) \
  X(cuDeviceTotalMem_v2, (std::size_t *, CUdevice)) \
  X(cuDeviceCanAccessPeer, (int *, CUdevice, CUdevice)) \
  X(cuDevicePrimaryCtxRetain, (CUcontext *, CUdevice)) \
  X(cuDevicePrimaryCtxRelease_v2, (CUdevice)) \
  X(cuDevicePrimaryCtxGetState, (CUdevice, unsigned *, int *)) \
  X(cuCtxGetDevice, (CUdevice *)) \
  X(cuCtxSynchronize, ()) \
  X(cuCtxGetCurrent, (CUcontext *)) \
  X(cuCtxSetCurrent, (CUcontext)) \
  X(cuCtxPushCurrent_v2, (CUcontext)) \
  X(cuCtxPopCurrent_v2, (CUcontext *)) \
  X(cuCtxEnablePeerAccess, (CUcontext, unsigned)) \
  X(cuCtxSetLimit, (CUenum, std::size_t)) \
  X(cuLinkCreate_v2, (unsigned, CUenum *, void **, CUlinkState *)) \
  X(cuLinkAddData_v2, (CUlinkState, CUenum, void *, std::size_t, const char *, unsigned, CUenum *, void **)) \
  X(cuLinkComplete, (CUlinkState, void **, std::size_t *)) \
  X(cuLinkDestroy, (CUlinkState)) \
  X(cuModuleLoadData, (CUmodule *, const void *)) \
  X(cuModuleUnload, (CUmodule)) \
  X(cuModuleGetFunction, (CUfunction *, CUmodule, const char *)) \
  X(cuModuleGetGlobal_v2, (CUdeviceptr *, std::size_t *, CUmodule, const char *)) \
  X(cuFuncGetAttribute, (int *, CUenum, CUfunction)) \
  X(cuFuncSetAttribute, (CUfunction, CUenum, int)) \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, (int *, CUfunction, int, std::size_t)) \
  X(cuLaunchKernel, (CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream, void **, void **)) \
  X(cuMemAlloc_v2, (CUdeviceptr *, std::size_t)) \
  X(cuMemAllocManaged, (CUdeviceptr *, std::size_t, unsigned)) \
  X(cuMemFree_v2, (CUdeviceptr)) \
  X(cuMemAllocHost_v2, (void **, std::size_t)) \
  X(cuMemFreeHost, (void *)) \
  X(cuMemHostRegister_v2, (void *, std::size_t, unsigned)) \
  X(cuMemHostUnregister, (void *)) \
  X(cuMemGetInfo_v2, (std::size_t *, std::size_t *)) \
  X(cuPointerGetAttribute, (void *, CUenum, CUdeviceptr)) \
  X(cuPointerGetAttributes, (unsigned, CUenum *, void **, CUdeviceptr)) \
  X(cuMemcpyDtoH_v2, (void *, CUdeviceptr, std::size_t)) \
  X(cuMemcpyHtoDAsync_v2, (CUdeviceptr, const void *, std::size_t, CUstream)) \
  X(cuMemcpyDtoHAsync_v2, (void *, CUdeviceptr, std::size_t, CUstream)) \
  X(cuMemcpyDtoDAsync_v2, (CUdeviceptr, CUdeviceptr, std::size_t, CUstream)) \
  X(cuMemcpy3D_v2, (const CUDA_MEMCPY3D *)) \
  X(cuMemcpy3DAsync_v2, (const CUDA_MEMCPY3D *, CUstream)) \
  X(cuMemcpyPeerAsync, (CUdeviceptr, CUcontext, CUdeviceptr, CUcontext, std::size_t, CUstream)) \
  X(cuMemcpy3DPeerAsync, (const CUDA_MEMCPY3D_PEER *, CUstream)) \
  X(cuMemsetD8Async, (CUdeviceptr, unsigned char, std::size_t, CUstream)) \
  X(cuEventCreate, (CUevent *, unsigned)) \
  X(cuEventElapsedTime, (float *, CUevent, CUevent)) \
  X(cuEventRecord, (CUevent, CUstream)) \
  X(cuEventSynchronize, (CUevent)) \
  X(cuStreamCreate, (CUstream *, unsigned)) \
  X(cuStreamGetFlags, (CUstream, unsigned *)) \
  X(cuStreamQuery, (CUstream)) \
  X(cuStreamWaitEvent, (CUstream, CUevent, unsigned)) \
  X(cuStreamSynchronize, (CUstream))

/// The functions that came with CUDA 12, and that older drivers lack.
#define GANGWAY_CUDA_LATER_FUNCTIONS(X) \
  X(cuCtxGetId, (CUcontext, unsigned long long *))
// clang-format on

#define GANGWAY_CUDA_CONSTANT(name, value) inline constexpr int name = value;
GANGWAY_CUDA_CONSTANTS(GANGWAY_CUDA_CONSTANT)
#undef GANGWAY_CUDA_CONSTANT

/// CU_MEMHOSTREGISTER_PORTABLE, which cuda.h has as a macro.
inline constexpr unsigned register_for_all_contexts = 1;

/// The markers in cuLaunchKernel's `extra` list (CU_LAUNCH_PARAM_*).
inline constexpr std::size_t launch_end = 0;
inline constexpr std::size_t launch_buffer_pointer = 1;
inline constexpr std::size_t launch_buffer_size = 2;

} // namespace gangway::cuda
