add_library(gangway_llvm STATIC constructs.cpp devices.cpp host_versions.cpp kernel_abi/amdgcn.cpp kernel_abi/gpu.cpp kernel_abi/host.cpp kernel_abi/library.cpp kernel_abi/nvptx.cpp kernel_abi/printf_ring.cpp kernel_abi/tuning.cpp libomp/libomp.cpp libomp/ompt.cpp mapping/info_log.cpp mapping/items.cpp mapping/mapping.cpp mapping/mapping_table.cpp mapping/shared_ranges.cpp mapping/transfers.cpp nowait.cpp offload_device.cpp result_use.cpp)
target_link_libraries(gangway_llvm PUBLIC gangway_core gangway_image)

# Nothing in libgangway.so refers to the entry points, so an archive would not supply them.
add_library(gangway_llvm_entries OBJECT entry/choice.cpp entry/compiler_entries.cpp entry/early_load.cpp entry/interop.cpp entry/routines.cpp)
target_link_libraries(gangway_llvm_entries PUBLIC gangway_llvm)
target_link_libraries(gangway PRIVATE gangway_llvm_entries)

gangway_jumps(gangway_omptarget "" llvm ${libomptarget_functions})
set_target_properties(gangway_omptarget PROPERTIES
  OUTPUT_NAME omptarget SUFFIX .so.19.1 INSTALL_RPATH "$ORIGIN/..")
gangway_loadable(gangway_omptarget lib/gangway entry/libomptarget.map)

configure_file(kernel_abi/amdgpu-printf.h ${PROJECT_BINARY_DIR}/lib/gangway/amdgpu-printf.h COPYONLY)
install(FILES kernel_abi/amdgpu-printf.h DESTINATION lib/gangway)

# The one file serves each version of Clang that it has been run with, under the name that its
# programs ask for.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gangway)
foreach(version 16 18.1 21.1 22.1)
  set(link ${PROJECT_BINARY_DIR}/lib/gangway/libomptarget.so.${version})
  file(CREATE_LINK libomptarget.so.19.1 ${link} SYMBOLIC)
  install(FILES ${link} DESTINATION lib/gangway)
endforeach()
