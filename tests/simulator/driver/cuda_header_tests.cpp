/// Compares our two lists of the CUDA driver's interface with NVIDIA's cuda.h.
#include "tests/cuda_harness/missing_tool.hpp"

#ifdef GANGWAY_HAVE_CUDA_HEADER

#include "plugin/hal/cuda/api.hpp"
#include "simulator/api/cuda.hpp"

// With this, cuda.h declares each function under the name that the library exports, older versions
// included, in place of mapping plain names to the newest.
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>

#include <typeinfo>

namespace {

template <class Function>
struct Signature;

/// A type as the calling convention sees it. Our lists use int for every enumeration.
template <class T>
std::string layout() {
  if constexpr (std::is_const_v<T>)
    return layout<std::remove_const_t<T>>() + " const";
  else if constexpr (std::is_pointer_v<T>)
    return layout<std::remove_pointer_t<T>>() + " *";
  else if constexpr (std::is_function_v<T>)
    return Signature<T>::text();
  else if constexpr (std::is_void_v<T>)
    return "void";
  else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>)
    return (std::is_floating_point_v<T> ? "float"
            : std::is_unsigned_v<T>     ? "unsigned"
                                        : "int") +
           std::to_string(8 * sizeof(T));
  else if constexpr (requires { sizeof(T); })
    return "struct of " + std::to_string(sizeof(T)) + " aligned to " + std::to_string(alignof(T));
  else
    return typeid(T *).name();
}

template <class Result, class... Parameters>
struct Signature<Result(Parameters...)> {
  static std::string text() {
    return ((layout<Result>() + " (") + ... + (layout<Parameters>() + ", ")) + ")";
  }
};

TEST(CudaHeader, TheComparisonTellsVersionsAndHandlesApart) {
  EXPECT_NE(layout<decltype(cuMemAlloc)>(), layout<decltype(cuMemAlloc_v2)>());
  EXPECT_NE(layout<decltype(cuEventQuery)>(), layout<decltype(cuStreamQuery)>());
  EXPECT_EQ(layout<decltype(cuInit)>(), "int32 (unsigned32, )");
}

} // namespace

// These are used inside a list's namespace, where a plain name is ours and ::name is NVIDIA's.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and parameter lists
#define SAME_CONSTANT(name, value) EXPECT_EQ(value, static_cast<int>(::name)) << #name;
#define SAME_FUNCTION(name, parameters)                                                            \
  EXPECT_EQ(layout<CUresult parameters>(), layout<decltype(::name)>()) << #name;
#define SAME_TYPE(name) EXPECT_EQ(layout<name>(), layout<::name>()) << #name
#define SAME_FIELD(type, ours, theirs)                                                             \
  EXPECT_EQ(std::pair(offsetof(type, ours), sizeof(decltype(type::ours))),                         \
            std::pair(offsetof(::type, theirs), sizeof(decltype(::type::theirs))))                 \
      << #theirs
#define SAME_END(type, end, prefix)                                                                \
  SAME_FIELD(type, end.x_bytes, prefix##XInBytes);                                                 \
  SAME_FIELD(type, end.y, prefix##Y);                                                              \
  SAME_FIELD(type, end.memory_type, prefix##MemoryType);                                           \
  SAME_FIELD(type, end.host, prefix##Host);                                                        \
  SAME_FIELD(type, end.device, prefix##Device);                                                    \
  SAME_FIELD(type, end.array, prefix##Array);                                                      \
  SAME_FIELD(type, end.pitch, prefix##Pitch)
// NOLINTEND(bugprone-macro-parentheses)

namespace gangway::simulator::cuda {

TEST(CudaHeader, MatchesTheSoftwareDriversList) {
  GANGWAY_SIMULATOR_CUDA_CONSTANTS(SAME_CONSTANT)
  GANGWAY_SIMULATOR_CUDA_FUNCTIONS(SAME_FUNCTION)
  SAME_TYPE(CUdevice);
  SAME_TYPE(CUdeviceptr);
  SAME_TYPE(CUresult);
  SAME_TYPE(CUuuid);
  EXPECT_EQ(launch_end, reinterpret_cast<std::size_t>(CU_LAUNCH_PARAM_END));
  EXPECT_EQ(launch_buffer_pointer, reinterpret_cast<std::size_t>(CU_LAUNCH_PARAM_BUFFER_POINTER));
  EXPECT_EQ(launch_buffer_size, reinterpret_cast<std::size_t>(CU_LAUNCH_PARAM_BUFFER_SIZE));
  EXPECT_EQ(legacy_stream_handle, reinterpret_cast<std::size_t>(CU_STREAM_LEGACY));
  EXPECT_EQ(per_thread_stream_handle, reinterpret_cast<std::size_t>(CU_STREAM_PER_THREAD));
}

TEST(CudaHeader, MatchesTheSoftwareDriversStridedCopies) {
  SAME_END(CUDA_MEMCPY2D, from, src);
  SAME_END(CUDA_MEMCPY2D, to, dst);
  SAME_FIELD(CUDA_MEMCPY2D, width_bytes, WidthInBytes);
  SAME_FIELD(CUDA_MEMCPY2D, height, Height);
  SAME_END(CUDA_MEMCPY3D, from, src);
  SAME_END(CUDA_MEMCPY3D, to, dst);
  SAME_END(CUDA_MEMCPY3D_PEER, from, src);
  SAME_END(CUDA_MEMCPY3D_PEER, to, dst);
  SAME_FIELD(CUDA_MEMCPY3D_PEER, from.context, srcContext);
  SAME_FIELD(CUDA_MEMCPY3D_PEER, to.context, dstContext);
  SAME_FIELD(CUDA_MEMCPY3D_PEER, depth, Depth);
  SAME_FIELD(CUDA_MEMCPY3D, from.z, srcZ);
  SAME_FIELD(CUDA_MEMCPY3D, from.level_of_detail, srcLOD);
  SAME_FIELD(CUDA_MEMCPY3D, from.height, srcHeight);
  SAME_FIELD(CUDA_MEMCPY3D, to.z, dstZ);
  SAME_FIELD(CUDA_MEMCPY3D, to.level_of_detail, dstLOD);
  SAME_FIELD(CUDA_MEMCPY3D, to.height, dstHeight);
  SAME_FIELD(CUDA_MEMCPY3D, width_bytes, WidthInBytes);
  SAME_FIELD(CUDA_MEMCPY3D, height, Height);
  SAME_FIELD(CUDA_MEMCPY3D, depth, Depth);
}

} // namespace gangway::simulator::cuda

namespace gangway::cuda {

TEST(CudaHeader, MatchesThePluginsList) {
  GANGWAY_CUDA_CONSTANTS(SAME_CONSTANT)
  GANGWAY_CUDA_FUNCTIONS(SAME_FUNCTION)
  GANGWAY_CUDA_LATER_FUNCTIONS(SAME_FUNCTION)
  SAME_TYPE(CUdevice);
  SAME_TYPE(CUdeviceptr);
  SAME_TYPE(CUresult);
  SAME_TYPE(CUuuid);
  SAME_END(CUDA_MEMCPY3D, from, src);
  SAME_END(CUDA_MEMCPY3D, to, dst);
  SAME_FIELD(CUDA_MEMCPY3D, from.height, srcHeight);
  SAME_FIELD(CUDA_MEMCPY3D, to.height, dstHeight);
  SAME_FIELD(CUDA_MEMCPY3D, width_bytes, WidthInBytes);
  SAME_FIELD(CUDA_MEMCPY3D, height, Height);
  SAME_FIELD(CUDA_MEMCPY3D, depth, Depth);
  EXPECT_EQ(register_for_all_contexts, unsigned{CU_MEMHOSTREGISTER_PORTABLE});
  EXPECT_EQ(launch_end, reinterpret_cast<std::size_t>(CU_LAUNCH_PARAM_END));
  EXPECT_EQ(launch_buffer_pointer, reinterpret_cast<std::size_t>(CU_LAUNCH_PARAM_BUFFER_POINTER));
  EXPECT_EQ(launch_buffer_size, reinterpret_cast<std::size_t>(CU_LAUNCH_PARAM_BUFFER_SIZE));
}

} // namespace gangway::cuda

#else

TEST(CudaHeader, MatchesOurLists) {
  gangway::harness::missing_tool("the CUDA toolkit's cuda.h is missing");
}

#endif
