# The front ends take only call.hpp from here.
gangway_folder()

include(functions.cmake)
list(TRANSFORM libomptarget_functions REPLACE ":.*" "")
set(libomptarget_functions ${libomptarget_functions} PARENT_SCOPE)

# The interposer is preloaded into every process of a job, shells too. So it needs only the C
# library, has no constructor, and is never built with a sanitizer. Its jumps need the optimiser.
add_library(gangway_interpose_gcc OBJECT libgomp.cpp router.cpp)
add_library(gangway_interpose SHARED libomptarget.cpp)
foreach(target gangway_interpose_gcc gangway_interpose)
  target_compile_options(${target} PRIVATE -O2 -fno-exceptions -fno-sanitize=all -fno-lto)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endforeach()

# Makes a library an interposer of libgomp's functions.
function(gangway_interposes target)
  set(script ${PROJECT_BINARY_DIR}/plugin/interpose/versions.map)
  target_link_libraries(${target} PRIVATE gangway_interpose_gcc ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE -nostartfiles
    LINKER:--version-script=${script},--no-undefined,--as-needed,-z,nodelete)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${script})
  gangway_place(${target} lib/gangway)
endfunction()

set_target_properties(gangway_interpose PROPERTIES OUTPUT_NAME gangway-interpose)
target_link_options(gangway_interpose PRIVATE -fno-sanitize=all)
gangway_interposes(gangway_interpose)
