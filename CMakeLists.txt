cmake_minimum_required(VERSION 3.25)
project(Gangway VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "Drop-in OpenMP offload plugin for GCC and Clang programs")

option(GANGWAY_SOFTWARE_DRIVERS "Build the software drivers, which --simulate needs" ON)
# Another project gets no tests, whatever it has in its cache.
if(PROJECT_IS_TOP_LEVEL)
  option(GANGWAY_BUILD_TESTS "Build the tests and benchmarks" ${GANGWAY_SOFTWARE_DRIVERS})
else()
  set(GANGWAY_BUILD_TESTS OFF)
endif()
option(GANGWAY_WARNINGS_AS_ERRORS "Fail on compiler warnings" OFF)
if(GANGWAY_BUILD_TESTS AND NOT GANGWAY_SOFTWARE_DRIVERS)
  message(FATAL_ERROR "The tests run on the software drivers: "
    "add -DGANGWAY_BUILD_TESTS=OFF, or leave GANGWAY_SOFTWARE_DRIVERS on")
endif()

include(cmake/conventions.cmake)
include(cmake/layers.cmake)
include(cmake/sanitizers.cmake)

# Only the headers: the runtime is opened with dlopen.
find_path(GANGWAY_HSA_INCLUDE_DIR hsa/hsa_ext_amd.h PATHS ENV ROCM_PATH /opt/rocm
  PATH_SUFFIXES include REQUIRED)
# Found here, its targets are seen by all of Gangway's folders, and by none of a parent project's.
find_package(fmt REQUIRED)

add_subdirectory(formats)
add_subdirectory(plugin)
add_subdirectory(simulator)
add_subdirectory(cli)
add_subdirectory(packaging)

if(GANGWAY_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
