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
  core/roll_call.cpp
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
  gcc/bystanders.cpp gcc/call_stack.cpp gcc/console.cpp gcc/control_variables.cpp gcc/convention.cpp
  gcc/counting.cpp gcc/gcn.cpp gcc/host.cpp gcc/late_libraries.cpp
  gcc/libgomp.cpp gcc/nvptx.cpp gcc/slot.cpp gcc/suitability.cpp gcc/tuning.cpp
  gcc/devices.cpp gcc/function_tables.cpp gcc/interop.cpp gcc/mailbox.cpp gcc/memory.cpp
  gcc/heap_use.cpp gcc/openacc.cpp gcc/profiling.cpp gcc/diversion.cpp gcc/lookout.cpp
  gcc/registrations.cpp gcc/stuck_locks.cpp)
target_link_libraries(gangway_gcc PUBLIC gangway_core gangway_image)

add_library(gangway SHARED api/api.cpp gcc/face.cpp)
target_link_libraries(gangway PRIVATE gangway_gcc)
# An entry point of a warm region is compiled as one function with all that it calls in these files,
# but for what is marked `noinline`. That halves its time. It finds all thread-local data with one call.
# Static TLS would save that call, but a process can run out of it, and libgomp then skips us in silence.
set_source_files_properties(core/device.cpp core/device_launch.cpp core/device_queues.cpp
  core/device_memory.cpp core/ending.cpp core/pool.cpp core/turnstile.cpp gcc/call_stack.cpp
  gcc/convention.cpp gcc/face.cpp gcc/late_libraries.cpp gcc/nvptx.cpp
  PROPERTIES COMPILE_OPTIONS "-flto=auto;-fno-plt;-ftls-model=local-dynamic")
gangway_loadable(gangway lib libgangway.map)
foreach(file gangway.h gangway.f90)
  configure_file(../include/gangway/${file} ${PROJECT_BINARY_DIR}/include/gangway/${file} COPYONLY)
  install(FILES ../include/gangway/${file} DESTINATION include/gangway)
endforeach()

# libgomp needs a file for each name, and gives `get_type` no argument to tell them apart by.
foreach(target nvptx gcn)
  add_library(gangway_${target} SHARED gcc/entry_points.cpp gcc/further_entry_points.cpp)
  target_compile_definitions(gangway_${target} PRIVATE
    GANGWAY_GCC_TARGET=${target} GANGWAY_GCC_TARGET_${target})
  target_link_libraries(gangway_${target} PRIVATE gangway)
  set_target_properties(gangway_${target} PROPERTIES
    OUTPUT_NAME gomp-plugin-${target} SUFFIX .so.1 INSTALL_RPATH "$ORIGIN/..")
  gangway_loadable(gangway_${target} lib/gangway gcc/plugin.map)
endforeach()

add_subdirectory(llvm)
