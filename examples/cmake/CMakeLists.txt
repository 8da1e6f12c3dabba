# Jacobi, linked so that it loads Gangway with no wrapper or variable.
#
#   cmake -S examples/cmake -B jacobi-build -DGangway_ROOT=PREFIX    # an installed Gangway
#   cmake -S examples/cmake -B jacobi-build -DGANGWAY_URL=GIT_URL    # or one built with the program
cmake_minimum_required(VERSION 3.25)
project(Jacobi LANGUAGES C)

set(DEVICE cuda CACHE STRING "The kind of device: cuda, hsa, cuda,hsa or host")
set(GANGWAY_URL "" CACHE STRING "A git repository of Gangway, to use in place of an installed one")
set(GANGWAY_REVISION main CACHE STRING "Its branch, tag or commit")

if(GANGWAY_URL)
  include(FetchContent)
  FetchContent_Declare(Gangway GIT_REPOSITORY ${GANGWAY_URL} GIT_TAG ${GANGWAY_REVISION})
  FetchContent_MakeAvailable(Gangway)
  # Gangway is installed with the program, in the same prefix.
  set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib/gangway")
else()
  find_package(Gangway 0.1 REQUIRED)
endif()

add_executable(jacobi ../jacobi.c)
gangway_add_offload_flags(jacobi ${DEVICE})
target_link_libraries(jacobi PRIVATE Gangway::offload)
install(TARGETS jacobi)
