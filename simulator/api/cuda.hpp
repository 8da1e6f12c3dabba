/// The part of the CUDA driver interface that the software driver offers, written out so that no
/// toolkit is needed to build. Constants and functions are lists, from which the declarations, the
/// names that faults are injected by, and the comparison with the real cuda.h all derive.
#pragma once

#include <cstddef>

struct CUctx_st;
struct CUevent_st;
struct CUfunc_st;
struct CUlinkState_st;
struct CUmod_st;
struct CUstream_st;

namespace gangway::simulator::cuda {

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

/// The fields that cuda.h writes out for each end of a copy.
struct CopyEnd2D {
  std::size_t x_bytes;
  std::size_t y;
  CUenum memory_type;
  void *host;
  CUdeviceptr device;
  void *array;
  std::size_t pitch;
};

struct CUDA_MEMCPY2D {
  CopyEnd2D from;
  CopyEnd2D to;
  std::size_t width_bytes;
  std::size_t height;
};

struct CopyEnd3D {
  std::size_t x_bytes;
  std::size_t y;
  std::size_t z;
  std::size_t level_of_detail;
  CUenum memory_type;
  void *host;
  CUdeviceptr device;
  void *array;
  /// Null, except in a CUDA_MEMCPY3D_PEER.
  CUcontext context;
  std::size_t pitch;
  std::size_t height;
};

struct CUDA_MEMCPY3D {
  CopyEnd3D from;
  CopyEnd3D to;
  std::size_t width_bytes;
  std::size_t height;
  std::size_t depth;
};

using CUDA_MEMCPY3D_PEER = CUDA_MEMCPY3D;

using CUstreamCallback = void (*)(CUstream, CUresult, void *);
using CUhostFn = void (*)(void *);
using CUoccupancyB2DSize = std::size_t (*)(int);

// clang-format off
#define GANGWAY_SIMULATOR_CUDA_CONSTANTS(X) \
  X(CUDA_SUCCESS, 0) \
  X(CUDA_ERROR_INVALID_VALUE, 1) \
  X(CUDA_ERROR_OUT_OF_MEMORY, 2) \
  X(CUDA_ERROR_NOT_INITIALIZED, 3) \
  X(CUDA_ERROR_DEINITIALIZED, 4) \
  X(CUDA_ERROR_NO_DEVICE, 100) \
  X(CUDA_ERROR_INVALID_DEVICE, 101) \
  X(CUDA_ERROR_INVALID_IMAGE, 200) \
  X(CUDA_ERROR_INVALID_CONTEXT, 201) \
  X(CUDA_ERROR_NO_BINARY_FOR_GPU, 209) \
  X(CUDA_ERROR_ECC_UNCORRECTABLE, 214) \
  X(CUDA_ERROR_UNSUPPORTED_LIMIT, 215) \
  X(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, 217) \
  X(CUDA_ERROR_INVALID_PTX, 218) \
  X(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222) \
  X(CUDA_ERROR_JIT_COMPILATION_DISABLED, 223) \
  X(CUDA_ERROR_FILE_NOT_FOUND, 301) \
  X(CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND, 302) \
  X(CUDA_ERROR_INVALID_HANDLE, 400) \
  X(CUDA_ERROR_NOT_FOUND, 500) \
  X(CUDA_ERROR_NOT_READY, 600) \
  X(CUDA_ERROR_ILLEGAL_ADDRESS, 700) \
  X(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, 701) \
  X(CUDA_ERROR_LAUNCH_TIMEOUT, 702) \
  X(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, 704) \
  X(CUDA_ERROR_CONTEXT_IS_DESTROYED, 709) \
  X(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, 712) \
  X(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, 713) \
  X(CUDA_ERROR_HARDWARE_STACK_ERROR, 714) \
  X(CUDA_ERROR_ILLEGAL_INSTRUCTION, 715) \
  X(CUDA_ERROR_MISALIGNED_ADDRESS, 716) \
  X(CUDA_ERROR_INVALID_ADDRESS_SPACE, 717) \
  X(CUDA_ERROR_INVALID_PC, 718) \
  X(CUDA_ERROR_LAUNCH_FAILED, 719) \
  X(CUDA_ERROR_NOT_PERMITTED, 800) \
  X(CUDA_ERROR_NOT_SUPPORTED, 801) \
  X(CUDA_ERROR_UNKNOWN, 999) \
  X(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1) \
  X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 2) \
  X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 3) \
  X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 4) \
  X(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 5) \
  X(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 6) \
  X(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 7) \
  X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 8) \
  X(CU_DEVICE_ATTRIBUTE_WARP_SIZE, 10) \
  X(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, 12) \
  X(CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 13) \
  X(CU_DEVICE_ATTRIBUTE_GPU_OVERLAP, 15) \
  X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16) \
  X(CU_DEVICE_ATTRIBUTE_INTEGRATED, 18) \
  X(CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY, 19) \
  X(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, 20) \
  X(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, 33) \
  X(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID, 34) \
  X(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, 50) \
  X(CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS, 31) \
  X(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 39) \
  X(CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT, 40) \
  X(CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, 41) \
  X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
  X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
  X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 81) \
  X(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, 82) \
  X(CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY, 83) \
  X(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, 88) \
  X(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, 89) \
  X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97) \
  X(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, 106) \
  X(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0) \
  X(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1) \
  X(CU_FUNC_ATTRIBUTE_NUM_REGS, 4) \
  X(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8) \
  X(CU_JIT_WALL_TIME, 2) \
  X(CU_JIT_INFO_LOG_BUFFER, 3) \
  X(CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, 4) \
  X(CU_JIT_ERROR_LOG_BUFFER, 5) \
  X(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6) \
  X(CU_JIT_OPTIMIZATION_LEVEL, 7) \
  X(CU_JIT_LOG_VERBOSE, 12) \
  X(CU_JIT_INPUT_PTX, 1) \
  X(CU_LIMIT_STACK_SIZE, 0) \
  X(CU_LIMIT_PRINTF_FIFO_SIZE, 1) \
  X(CU_LIMIT_MALLOC_HEAP_SIZE, 2) \
  X(CU_COMPUTEMODE_PROHIBITED, 2) \
  X(CU_MEMORYTYPE_HOST, 1) \
  X(CU_MEMORYTYPE_DEVICE, 2) \
  X(CU_MEMORYTYPE_UNIFIED, 4) \
  X(CU_POINTER_ATTRIBUTE_CONTEXT, 1) \
  X(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2) \
  X(CU_POINTER_ATTRIBUTE_IS_MANAGED, 8) \
  X(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9) \
  X(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, 11) \
  X(CU_POINTER_ATTRIBUTE_RANGE_SIZE, 12) \
  X(CU_POINTER_ATTRIBUTE_ACCESS_FLAGS, 16) \
  X(CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE, 3) \
  X(CU_STREAM_DEFAULT, 0) \
  X(CU_STREAM_NON_BLOCKING, 1) \
  X(CU_EVENT_DEFAULT, 0) \
  X(CU_EVENT_BLOCKING_SYNC, 1) \
  X(CU_EVENT_DISABLE_TIMING, 2)

/// X(exported name, parameters). Every function returns a CUresult.
#define GANGWAY_SIMULATOR_CUDA_FUNCTIONS(X) \
  X(cuInit, (unsigned flags)) \
  X(cuDriverGetVersion, (int *version)) \
  X(cuGetExportTable, (const void **table, const CUuuid *id)) \
  X(cuGetErrorName, (CUresult code, const char **name)) \
  X(cuGetErrorString, (CUresult code, const char **text)) \
  X(cuDeviceGet, (CUdevice *device, int ordinal)) \
  X(cuDeviceGetCount, (int *count)) \
  X(cuDeviceGetName, (char *name, int length, CUdevice device)) \
  X(cuDeviceGetUuid_v2, (CUuuid *uuid, CUdevice device)) \
  X(cuDeviceGetAttribute, (int *value, CUenum attribute, CUdevice device)) \
  X(cuDeviceTotalMem_v2, (std::size_t *bytes, CUdevice device)) \
  X(cuDeviceCanAccessPeer, (int *can, CUdevice device, CUdevice peer)) \
  X(cuDevicePrimaryCtxRetain, (CUcontext *handle, CUdevice device)) \
  X(cuDevicePrimaryCtxRelease_v2, (CUdevice device)) \
  X(cuDevicePrimaryCtxReset_v2, (CUdevice device)) \
  X(cuDevicePrimaryCtxGetState, (CUdevice device, unsigned *flags, int *active)) \
  X(cuDevicePrimaryCtxSetFlags_v2, (CUdevice device, unsigned flags)) \
  X(cuCtxCreate_v2, (CUcontext *handle, unsigned flags, CUdevice device)) \
  X(cuCtxDestroy_v2, (CUcontext handle)) \
  X(cuCtxGetCurrent, (CUcontext *handle)) \
  X(cuCtxSetCurrent, (CUcontext handle)) \
  X(cuCtxPushCurrent_v2, (CUcontext handle)) \
  X(cuCtxPopCurrent_v2, (CUcontext *handle)) \
  X(cuCtxGetDevice, (CUdevice *device)) \
  X(cuCtxGetId, (CUcontext handle, unsigned long long *id)) \
  X(cuCtxSynchronize, ()) \
  X(cuCtxGetLimit, (std::size_t *value, CUenum limit)) \
  X(cuCtxSetLimit, (CUenum limit, std::size_t value)) \
  X(cuCtxEnablePeerAccess, (CUcontext peer, unsigned flags)) \
  X(cuLinkCreate_v2, (unsigned count, CUenum *options, void **values, CUlinkState *handle)) \
  X(cuLinkAddData_v2, (CUlinkState handle, CUenum type, void *data, std::size_t size, const char *name, unsigned count, CUenum *options, void **values)) \
  X(cuLinkComplete, (CUlinkState handle, void **image, std::size_t *size)) \
  X(cuLinkDestroy, (CUlinkState handle)) \
  X(cuModuleLoad, (CUmodule *handle, const char *path)) \
  X(cuModuleLoadData, (CUmodule *handle, const void *image)) \
  X(cuModuleLoadDataEx, (CUmodule *handle, const void *image, unsigned count, CUenum *options, void **values)) \
  X(cuModuleUnload, (CUmodule handle)) \
  X(cuModuleGetFunction, (CUfunction *function, CUmodule handle, const char *name)) \
  X(cuModuleGetGlobal_v2, (CUdeviceptr *address, std::size_t *bytes, CUmodule handle, const char *name)) \
  X(cuFuncGetAttribute, (int *value, CUenum attribute, CUfunction function)) \
  X(cuFuncSetAttribute, (CUfunction function, CUenum attribute, int value)) \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, (int *blocks, CUfunction function, int threads, std::size_t shared_bytes)) \
  X(cuOccupancyMaxPotentialBlockSize, (int *blocks, int *threads, CUfunction function, CUoccupancyB2DSize shared_for, std::size_t shared_bytes, int thread_limit)) \
  X(cuLaunchKernel, (CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void **parameters, void **extra)) \
  X(cuMemAlloc_v2, (CUdeviceptr *address, std::size_t bytes)) \
  X(cuMemAllocManaged, (CUdeviceptr *address, std::size_t bytes, unsigned flags)) \
  X(cuPointerGetAttribute, (void *value, CUenum attribute, CUdeviceptr address)) \
  X(cuPointerGetAttributes, (unsigned count, CUenum *attributes, void **values, CUdeviceptr address)) \
  X(cuMemFree_v2, (CUdeviceptr address)) \
  X(cuMemAllocAsync, (CUdeviceptr *address, std::size_t bytes, CUstream stream)) \
  X(cuMemFreeAsync, (CUdeviceptr address, CUstream stream)) \
  X(cuMemAllocHost_v2, (void **pointer, std::size_t bytes)) \
  X(cuMemHostAlloc, (void **pointer, std::size_t bytes, unsigned flags)) \
  X(cuMemFreeHost, (void *pointer)) \
  X(cuMemHostRegister_v2, (void *pointer, std::size_t bytes, unsigned flags)) \
  X(cuMemHostUnregister, (void *pointer)) \
  X(cuMemHostGetDevicePointer_v2, (CUdeviceptr *address, void *pointer, unsigned flags)) \
  X(cuMemGetAddressRange_v2, (CUdeviceptr *base, std::size_t *bytes, CUdeviceptr address)) \
  X(cuMemGetInfo_v2, (std::size_t *free_bytes, std::size_t *total_bytes)) \
  X(cuMemcpy, (CUdeviceptr to, CUdeviceptr from, std::size_t bytes)) \
  X(cuMemcpyHtoD_v2, (CUdeviceptr to, const void *from, std::size_t bytes)) \
  X(cuMemcpyDtoH_v2, (void *to, CUdeviceptr from, std::size_t bytes)) \
  X(cuMemcpyDtoD_v2, (CUdeviceptr to, CUdeviceptr from, std::size_t bytes)) \
  X(cuMemcpyHtoDAsync_v2, (CUdeviceptr to, const void *from, std::size_t bytes, CUstream stream)) \
  X(cuMemcpyDtoHAsync_v2, (void *to, CUdeviceptr from, std::size_t bytes, CUstream stream)) \
  X(cuMemcpyDtoDAsync_v2, (CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream)) \
  X(cuMemcpyPeerAsync, (CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, std::size_t bytes, CUstream stream)) \
  X(cuMemcpy2D_v2, (const CUDA_MEMCPY2D *copy)) \
  X(cuMemcpy2DUnaligned_v2, (const CUDA_MEMCPY2D *copy)) \
  X(cuMemcpy3D_v2, (const CUDA_MEMCPY3D *copy)) \
  X(cuMemcpy3DAsync_v2, (const CUDA_MEMCPY3D *copy, CUstream stream)) \
  X(cuMemcpy3DPeer, (const CUDA_MEMCPY3D_PEER *copy)) \
  X(cuMemcpy3DPeerAsync, (const CUDA_MEMCPY3D_PEER *copy, CUstream stream)) \
  X(cuMemsetD8_v2, (CUdeviceptr to, unsigned char value, std::size_t bytes)) \
  X(cuMemsetD8Async, (CUdeviceptr to, unsigned char value, std::size_t bytes, CUstream stream)) \
  X(cuStreamCreate, (CUstream *stream, unsigned flags)) \
  X(cuStreamGetFlags, (CUstream stream, unsigned *flags)) \
  X(cuStreamDestroy_v2, (CUstream stream)) \
  X(cuStreamQuery, (CUstream stream)) \
  X(cuStreamSynchronize, (CUstream stream)) \
  X(cuStreamWaitEvent, (CUstream stream, CUevent event, unsigned flags)) \
  X(cuStreamAddCallback, (CUstream stream, CUstreamCallback callback, void *data, unsigned flags)) \
  X(cuLaunchHostFunc, (CUstream stream, CUhostFn function, void *data)) \
  X(cuEventCreate, (CUevent *event, unsigned flags)) \
  X(cuEventDestroy_v2, (CUevent event)) \
  X(cuEventRecord, (CUevent event, CUstream stream)) \
  X(cuEventQuery, (CUevent event)) \
  X(cuEventSynchronize, (CUevent event)) \
  X(cuEventElapsedTime, (float *milliseconds, CUevent start, CUevent end))
// clang-format on

#define GANGWAY_SIMULATOR_CONSTANT(name, value) inline constexpr int name = value;
GANGWAY_SIMULATOR_CUDA_CONSTANTS(GANGWAY_SIMULATOR_CONSTANT)
#undef GANGWAY_SIMULATOR_CONSTANT

/// The markers in cuLaunchKernel's `extra` list (CU_LAUNCH_PARAM_*).
inline constexpr std::size_t launch_end = 0;
inline constexpr std::size_t launch_buffer_pointer = 1;
inline constexpr std::size_t launch_buffer_size = 2;

/// The handle that names the legacy default stream explicitly (CU_STREAM_LEGACY).
inline constexpr std::size_t legacy_stream_handle = 1;
/// The calling thread's own default stream (CU_STREAM_PER_THREAD).
inline constexpr std::size_t per_thread_stream_handle = 2;

} // namespace gangway::simulator::cuda
