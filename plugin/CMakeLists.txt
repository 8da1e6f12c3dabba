add_subdirectory(interpose)
add_subdirectory(status)

find_package(Threads REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(gangway_policy STATIC policy/overrides.cpp policy/policy.cpp)
target_link_libraries(gangway_policy PUBLIC gangway_plugin_status gangway_formats)
add_library(gangway_image STATIC image/amd_calls.cpp image/amd_code.cpp image/amd_metadata.cpp image/elf_bytes.cpp image/elf_file.cpp  image/images.cpp image/llvm_image.cpp image/loaded_objects.cpp)
target_link_libraries(gangway_image PUBLIC gangway_formats)
add_library(gangway_core STATIC image/image_cache.cpp policy/error_handler.cpp device/allocator.cpp device/device.cpp device/launch_gate.cpp device/launcher.cpp device/memory_pool.cpp device/pinned_ranges.cpp device/queue_pool.cpp device/user_queues.cpp hal/cuda/context.cpp hal/cuda/device.cpp hal/cuda/driver.cpp hal/cuda/library.cpp hal/cuda/linker.cpp hal/cuda/stopwatch.cpp hal/cuda/system_probe.cpp hal/host/device.cpp hal/hsa/device.cpp hal/hsa/driver.cpp hal/hsa/hardware_queues.cpp hal/hsa/library.cpp hal/hsa/pinned_memory.cpp hal/hsa/pools.cpp hal/hsa/queue.cpp hal/hsa/system_events.cpp hal/hsa/system_probe.cpp os/flush.cpp os/log.cpp os/mpi_job.cpp os/recycling.cpp os/system_probe.cpp os/threads.cpp os/vendor_library.cpp process/fatal.cpp process/mpi_abort.cpp process/shutdown.cpp profile/recorded_backend.cpp profile/recorder.cpp profile/summary.cpp profile/timeline.cpp profile/waste.cpp runtime/bypass.cpp runtime/device_report.cpp runtime/enumerate_devices.cpp runtime/open_devices.cpp runtime/requirements.cpp runtime/select_devices.cpp runtime/settings.cpp runtime/visibility.cpp)
target_link_libraries(gangway_core PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(gangway_core SYSTEM PUBLIC ${GANGWAY_HSA_INCLUDE_DIR})
target_link_libraries(gangway_core PUBLIC gangway_policy gangway_image Threads::Threads ${CMAKE_DL_LIBS})
add_library(gangway_gcc STATIC gcc/bystanders.cpp gcc/counting.cpp gcc/devices.cpp gcc/host_fallback.cpp gcc/kernel_abi/console.cpp gcc/kernel_abi/control_variables.cpp gcc/kernel_abi/function_tables.cpp gcc/kernel_abi/gcn.cpp gcc/kernel_abi/heap_use.cpp gcc/kernel_abi/host.cpp gcc/kernel_abi/kernel_abi.cpp gcc/kernel_abi/mailbox.cpp gcc/kernel_abi/newlib.cpp gcc/kernel_abi/nvptx.cpp gcc/kernel_abi/suitability.cpp gcc/kernel_abi/tuning.cpp gcc/libgomp/acc_prof.cpp gcc/libgomp/construct.cpp gcc/libgomp/libgomp.cpp gcc/libgomp/presence.cpp gcc/offload_device.cpp)
target_link_libraries(gangway_gcc PUBLIC gangway_core gangway_image)
add_library(gangway SHARED api/api.cpp gcc/entry/observer.cpp runtime/check_total.cpp)
target_link_libraries(gangway PRIVATE gangway_gcc)
gangway_loadable(gangway lib libgangway.map)
foreach(file gangway.h gangway.f90)
  configure_file(../include/gangway/${file} ${PROJECT_BINARY_DIR}/include/gangway/${file} COPYONLY)
  install(FILES ../include/gangway/${file} DESTINATION include/gangway)
endforeach()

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
  target_link_libraries(${target} PRIVATE gangway)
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
  add_library(gangway_${target}_entries OBJECT
    gcc/entry/interop.cpp gcc/entry/memory.cpp gcc/entry/openacc.cpp gcc/entry/openmp.cpp)
  target_compile_definitions(gangway_${target}_entries PRIVATE GANGWAY_VENDOR=${vendor})
  target_link_libraries(gangway_${target}_entries PUBLIC gangway_gcc)
  target_link_libraries(gangway PRIVATE gangway_${target}_entries)
  gangway_jumps(gangway_${target} GOMP_OFFLOAD_ ${vendor} ${${target}_entries})
  set_target_properties(gangway_${target} PROPERTIES
    OUTPUT_NAME gomp-plugin-${target} SUFFIX .so.1 INSTALL_RPATH "$ORIGIN/..")
  gangway_loadable(gangway_${target} lib/gangway gcc/entry/plugin.map)
endforeach()

add_subdirectory(llvm)
