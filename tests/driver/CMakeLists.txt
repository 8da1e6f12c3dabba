add_library(gangway_sample_kernels STATIC sample_kernels.cpp)
target_link_libraries(gangway_sample_kernels PUBLIC gangway_cuda_harness)
target_compile_options(gangway_sample_kernels PRIVATE -O0)

# What any CUDA driver promises.
gangway_cuda_test(driver LIBRARIES gangway_sample_kernels
  SOURCES context_tests.cpp memory_tests.cpp module_tests.cpp order_tests.cpp)

# What only the software driver promises.
gangway_cuda_test(strictness LIBRARIES gangway_sample_kernels
  SOURCES settings_tests.cpp strict_host_tests.cpp strict_kernel_tests.cpp)

gangway_test(cuda_header SOURCES cuda_header_tests.cpp)
find_path(GANGWAY_CUDA_INCLUDE_DIR cudaTypedefs.h PATHS ENV CUDA_HOME /usr/local/cuda
  PATH_SUFFIXES include)
if(GANGWAY_CUDA_INCLUDE_DIR)
  target_include_directories(cuda_header_tests SYSTEM PRIVATE ${GANGWAY_CUDA_INCLUDE_DIR})
  target_compile_definitions(cuda_header_tests PRIVATE GANGWAY_HAVE_CUDA_HEADER)
endif()
