# Builds for `./dev sanitize`.

set(GANGWAY_SANITIZER "" CACHE STRING "address (with undefined behaviour) or thread; needs GCC")
if(NOT GANGWAY_SANITIZER)
  return()
elseif(GANGWAY_SANITIZER STREQUAL "address")
  set(runtime libasan.so)
  # Undefined behaviour traps, and so is reported with the rest: GCC's library for it would
  # ignore `log_path`, and a test that expects a failure would hide its report.
  add_compile_options(-fsanitize=undefined -fsanitize-undefined-trap-on-error)
  add_link_options(-fsanitize-undefined-trap-on-error)
  # HSA's interface passes AMD's constants as values of the standard's enumerations.
  add_compile_options(-fno-sanitize=enum)
elseif(GANGWAY_SANITIZER STREQUAL "thread")
  set(runtime libtsan.so)
else()
  message(FATAL_ERROR "GANGWAY_SANITIZER is '${GANGWAY_SANITIZER}': expected address or thread")
endif()

set(CMAKE_CXX_FLAGS_RELEASE "-O1")
add_compile_options(-fsanitize=${GANGWAY_SANITIZER} -g1 -fno-omit-frame-pointer)
add_link_options(-fsanitize=${GANGWAY_SANITIZER})
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${runtime}
  OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
file(REAL_PATH ${runtime} runtime)
add_compile_definitions(GANGWAY_SANITIZER_RUNTIME="${runtime}")
# For a shell command that starts Python, which frees little at exit. The sanitizer passes on
# exceptions only to a C++ library that is there from the start.
set(GANGWAY_SANITIZER_SETTINGS
  "LD_PRELOAD='${runtime} libstdc++.so.6' ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 ")
