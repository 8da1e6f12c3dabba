add_subdirectory(interpose)
add_subdirectory(status)

find_package(Threads REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(gangway_policy STATIC policy/overrides.cpp policy/policy.cpp)
target_link_libraries(gangway_policy PUBLIC gangway_status gangway_text)

add_library(gangway_image STATIC
  image/amd_calls.cpp
  image/amd_code.cpp image/amd_metadata.cpp image/elf_bytes.cpp image/elf_file.cpp image/images.cpp
  image/llvm_image.cpp image/loaded_objects.cpp)
target_link_libraries(gangway_image PUBLIC gangway_text)

add_library(gangway_core STATIC
  core/census.cpp core/device.cpp core/device_launch.cpp core/ending.cpp core/judge.cpp core/pool.cpp
  core/closing.cpp core/flush.cpp core/job.cpp core/job_abort.cpp core/visibility.cpp
  core/device_memory.cpp core/device_queues.cpp core/device_report.cpp core/requirements.cpp
  core/bypass.cpp core/roll_call.cpp
  core/image_cache.cpp core/program_queues.cpp core/recycling.cpp core/threads.cpp core/turnstile.cpp
  core/machine.cpp core/open_devices.cpp core/report.cpp core/settings.cpp core/vendor_library.cpp
  cuda/device.cpp cuda/driver.cpp cuda/library.cpp cuda/linker.cpp cuda/machine.cpp
  cuda/context.cpp cuda/stopwatch.cpp
  hsa/device.cpp hsa/driver.cpp hsa/library.cpp hsa/machine.cpp hsa/pools.cpp hsa/queue.cpp
  hsa/hardware_queues.cpp hsa/pinned_memory.cpp hsa/system_events.cpp
  host/device.cpp
  record/recorded_backend.cpp record/recorder.cpp record/summary.cpp record/timeline.cpp
  record/waste.cpp)
target_link_libraries(gangway_core PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(gangway_core SYSTEM PUBLIC ${GANGWAY_HSA_INCLUDE_DIR})
target_link_libraries(gangway_core PUBLIC gangway_policy gangway_image Threads::Threads ${CMAKE_DL_LIBS})

add_library(gangway_gcc STATIC
  gcc/newlib.cpp
  gcc/bystanders.cpp gcc/construct.cpp gcc/console.cpp gcc/control_variables.cpp gcc/convention.cpp
  gcc/counting.cpp gcc/gcn.cpp gcc/host.cpp gcc/host_fallback.cpp
  gcc/libgomp.cpp gcc/nvptx.cpp gcc/slot.cpp gcc/suitability.cpp gcc/tuning.cpp
  gcc/devices.cpp gcc/function_tables.cpp gcc/mailbox.cpp
  gcc/heap_use.cpp gcc/profiling.cpp gcc/presence.cpp)
target_link_libraries(gangway_gcc PUBLIC gangway_core gangway_image)

add_library(gangway SHARED api/api.cpp gcc/observer.cpp record/check_total.cpp)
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
    gcc/interop.cpp gcc/memory.cpp gcc/openacc.cpp gcc/openmp.cpp)
  target_compile_definitions(gangway_${target}_entries PRIVATE GANGWAY_VENDOR=${vendor})
  target_link_libraries(gangway_${target}_entries PUBLIC gangway_gcc)
  target_link_libraries(gangway PRIVATE gangway_${target}_entries)
  gangway_jumps(gangway_${target} GOMP_OFFLOAD_ ${vendor} ${${target}_entries})
  set_target_properties(gangway_${target} PROPERTIES
    OUTPUT_NAME gomp-plugin-${target} SUFFIX .so.1 INSTALL_RPATH "$ORIGIN/..")
  gangway_loadable(gangway_${target} lib/gangway gcc/plugin.map)
endforeach()

add_subdirectory(llvm)
