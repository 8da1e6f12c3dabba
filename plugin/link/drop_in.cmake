# The libraries that take the names of the compilers' own: libgomp's two plugins, and libomptarget.

# Makes a library in which PREFIX + NAME jumps to gangway_private_ + OWN + _NAME in libgangway.so,
# with the arguments and the return address as they are. The link fails if that has no definition.
function(gangway_jumps target prefix own)
  foreach(name ${ARGN})
    set(type function)
    # Its definition gives the function, or null.
    if(name STREQUAL async_run)
      set(type gnu_indirect_function)
    endif()
    string(APPEND text ".globl ${prefix}${name}\n.type ${prefix}${name}, @${type}\n"
      "${prefix}${name}: endbr64; jmp gangway_private_${own}_${name}@PLT\n"
      ".size ${prefix}${name}, . - ${prefix}${name}\n")
  endforeach()
  file(GENERATE OUTPUT ${target}.cpp CONTENT "asm(R\"(.pushsection .text\n${text}.popsection)\");\n")
  add_library(${target} SHARED ${CMAKE_CURRENT_BINARY_DIR}/${target}.cpp)
  target_link_libraries(${target} PRIVATE gangway_plugin)
endfunction()

set(openacc_async exec construct destruct test synchronize serialize queue_callback host2dev
  dev2host dev2dev)
list(TRANSFORM openacc_async PREPEND openacc_async_)
set(gcn_entries version get_name get_caps get_type get_num_devices init_device fini_device
  load_image unload_image alloc free host2dev dev2host dev2dev memset can_run run async_run
  memcpy2d memcpy3d managed_alloc managed_free is_accessible_ptr get_uid interop get_interop_int
  get_interop_ptr get_interop_str get_interop_type_desc openacc_exec openacc_create_thread_data
  openacc_destroy_thread_data openacc_get_property ${openacc_async})
# libgomp allows the first two in only one plugin.
set(nvptx_entries page_locked_host_alloc page_locked_host_free openacc_cuda_get_current_device
  openacc_cuda_get_current_context openacc_cuda_get_stream openacc_cuda_set_stream ${gcn_entries})
set(targets nvptx gcn)
set(vendors cuda hsa)
foreach(target vendor IN ZIP_LISTS targets vendors)
  gangway_jumps(gangway_${target} GOMP_OFFLOAD_ ${vendor} ${${target}_entries})
  set_target_properties(gangway_${target} PROPERTIES
    OUTPUT_NAME gomp-plugin-${target} SUFFIX .so.1 INSTALL_RPATH "$ORIGIN/..")
  gangway_loadable(gangway_${target} lib/gangway plugin.map)
endforeach()

gangway_jumps(gangway_omptarget "" llvm ${libomptarget_functions})
set_target_properties(gangway_omptarget PROPERTIES
  OUTPUT_NAME omptarget SUFFIX .so.19.1 INSTALL_RPATH "$ORIGIN/..")
gangway_loadable(gangway_omptarget lib/gangway libomptarget.map)

# The one file serves each version of Clang that it has been run with, under the name that its
# programs ask for.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gangway)
foreach(version 16 18.1 21.1 22.1)
  set(link ${PROJECT_BINARY_DIR}/lib/gangway/libomptarget.so.${version})
  file(CREATE_LINK libomptarget.so.19.1 ${link} SYMBOLIC)
  install(FILES ${link} DESTINATION lib/gangway)
endforeach()
