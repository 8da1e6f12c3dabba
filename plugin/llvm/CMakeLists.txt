add_library(gangway_llvm STATIC
  amdgcn.cpp constructs.cpp devices.cpp gpu.cpp host.cpp host_versions.cpp items.cpp libomp.cpp
  library.cpp locked_memory.cpp mapping.cpp mapping_table.cpp nowait.cpp nvptx.cpp
  printf_ring.cpp result_use.cpp shared_ranges.cpp slot.cpp tool.cpp trace.cpp transfers.cpp
  tuning.cpp)
target_link_libraries(gangway_llvm PUBLIC gangway_core gangway_image)

# Nothing in libgangway.so refers to the entry points, so an archive would not supply them.
add_library(gangway_llvm_entries OBJECT
  choice.cpp compiler_entries.cpp early_load.cpp interop.cpp routines.cpp)
target_link_libraries(gangway_llvm_entries PUBLIC gangway_llvm)
target_link_libraries(gangway PRIVATE gangway_llvm_entries)

gangway_jumps(gangway_omptarget "" llvm ${libomptarget_functions})
set_target_properties(gangway_omptarget PROPERTIES
  OUTPUT_NAME omptarget SUFFIX .so.19.1 INSTALL_RPATH "$ORIGIN/..")
gangway_loadable(gangway_omptarget lib/gangway libomptarget.map)

configure_file(amdgpu-printf.h ${PROJECT_BINARY_DIR}/lib/gangway/amdgpu-printf.h COPYONLY)
install(FILES amdgpu-printf.h DESTINATION lib/gangway)

# The one file serves each version of Clang that it has been run with, under the name that its
# programs ask for.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gangway)
foreach(version 16 18.1 21.1 22.1)
  set(link ${PROJECT_BINARY_DIR}/lib/gangway/libomptarget.so.${version})
  file(CREATE_LINK libomptarget.so.19.1 ${link} SYMBOLIC)
  install(FILES ${link} DESTINATION lib/gangway)
endforeach()
