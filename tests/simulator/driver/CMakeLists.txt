# The tests in any_*.cpp are compiled once, and linked with each driver's side of any_driver.hpp.
add_library(gangway_any_driver OBJECT any_driver.cpp)
add_library(gangway_any_driver_tests OBJECT any_driver_tests.cpp any_overlap_tests.cpp)
add_library(gangway_any_strict_tests OBJECT any_link_tests.cpp any_strict_tests.cpp
  any_strict_overlap_tests.cpp)
add_library(gangway_cuda_samples OBJECT cuda_driver.cpp sample_kernels.cpp)
add_library(gangway_hsa_samples OBJECT hsa_bench.cpp hsa_driver.cpp)
target_link_libraries(gangway_hsa_samples PUBLIC gangway_hsa_harness)
foreach(part any_driver any_driver_tests any_strict_tests cuda_samples hsa_samples)
  target_compile_options(gangway_${part} PRIVATE -O0)
endforeach()

# What any CUDA driver and any HSA runtime promise.
gangway_cuda_test(driver
  LIBRARIES gangway_any_driver gangway_any_driver_tests gangway_cuda_samples
  SOURCES context_tests.cpp memory_tests.cpp module_tests.cpp order_tests.cpp)
gangway_test(hsa_driver
  LIBRARIES gangway_any_driver gangway_any_driver_tests gangway_hsa_samples
  SOURCES hsa_memory_tests.cpp hsa_queue_tests.cpp)

# What only the software drivers promise.
gangway_cuda_test(strictness
  LIBRARIES gangway_any_driver gangway_any_strict_tests gangway_cuda_samples
  SOURCES cubin_tests.cpp execution_count_tests.cpp peer_tests.cpp settings_tests.cpp
    strict_host_tests.cpp strict_kernel_tests.cpp)
find_program(GANGWAY_PTXAS ptxas PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin)
set_source_files_properties(cubin_tests.cpp PROPERTIES
  COMPILE_DEFINITIONS GANGWAY_PTXAS="${GANGWAY_PTXAS}")
gangway_test(hsa_strictness
  LIBRARIES gangway_any_driver gangway_any_strict_tests gangway_hsa_samples
  SOURCES hsa_peer_tests.cpp hsa_strict_host_tests.cpp hsa_strict_queue_tests.cpp)

set_tests_properties(hsa_driver hsa_strictness PROPERTIES ENVIRONMENT_MODIFICATION
  LD_LIBRARY_PATH=path_list_prepend:${PROJECT_BINARY_DIR}/lib/gangway/simulator/hsa)

gangway_test(cuda_header SOURCES cuda_header_tests.cpp)
find_path(GANGWAY_CUDA_INCLUDE_DIR cudaTypedefs.h PATHS ENV CUDA_HOME /usr/local/cuda
  PATH_SUFFIXES include)
if(GANGWAY_CUDA_INCLUDE_DIR)
  target_include_directories(cuda_header_tests SYSTEM PRIVATE ${GANGWAY_CUDA_INCLUDE_DIR})
  target_compile_definitions(cuda_header_tests PRIVATE GANGWAY_HAVE_CUDA_HEADER)
endif()
