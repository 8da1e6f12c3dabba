cmake_minimum_required(VERSION 3.25)
project(Gangway VERSION 0.1.0 LANGUAGES C CXX)

option(GANGWAY_BUILD_TESTS "Build the tests and benchmarks" ON)
option(GANGWAY_WARNINGS_AS_ERRORS "Fail on compiler warnings" OFF)

include(cmake/conventions.cmake)
include(cmake/sanitizers.cmake OPTIONAL)

# Only the headers: the runtime is opened with dlopen.
find_path(GANGWAY_HSA_INCLUDE_DIR hsa/hsa_ext_amd.h PATHS ENV ROCM_PATH /opt/rocm
  PATH_SUFFIXES include REQUIRED)

add_subdirectory(text)
add_subdirectory(plugin)
add_subdirectory(simulator)
add_subdirectory(cli)

if(GANGWAY_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
