find_package(Threads REQUIRED)

add_library(gangway_simulator_engine STATIC
  engine/address_space.cpp engine/amd_card.cpp engine/call_counts.cpp engine/crew.cpp
  engine/fault_plan.cpp engine/memory_view.cpp engine/note.cpp engine/own_thread.cpp
  engine/findings.cpp engine/kernel_check.cpp engine/labels.cpp
  engine/scheduler.cpp engine/settings.cpp engine/skipped_kernel.cpp engine/vector_unit.cpp)
target_link_libraries(gangway_simulator_engine PUBLIC gangway_formats gangway_plugin_status Threads::Threads)

# The command needs the engine in any case, to read the settings.
if(NOT GANGWAY_SOFTWARE_DRIVERS)
  return()
endif()

# Each operation rounds once, in the mode that the device code asks for. Nothing reads the host's
# exception flags, so a loop over lanes may work out both sides of a choice.
set(interpreter_options -ffp-contract=off -frounding-math -fno-math-errno -fno-trapping-math)

add_library(gangway_simulator_ptx STATIC
  ptx/access.cpp ptx/block.cpp ptx/builtins.cpp ptx/dynamic_stack.cpp ptx/launch.cpp
  ptx/linker.cpp ptx/module.cpp ptx/program.cpp ptx/registers.cpp ptx/rejoin.cpp ptx/statement.cpp
  ptx/translator.cpp ptx/variable.cpp ptx/warp.cpp ptx/warp_report.cpp
  ptx/instructions/atomic.cpp ptx/instructions/bit_field.cpp ptx/instructions/carry.cpp
  ptx/instructions/collective.cpp ptx/instructions/compare.cpp ptx/instructions/compute.cpp
  ptx/instructions/control.cpp ptx/instructions/convert.cpp ptx/instructions/floating.cpp
  ptx/instructions/integer.cpp ptx/instructions/memory.cpp ptx/instructions/move.cpp
  ptx/instructions/stack.cpp)
target_link_libraries(gangway_simulator_ptx PUBLIC gangway_simulator_engine gangway_formats_ptx)
target_compile_options(gangway_simulator_ptx PRIVATE ${interpreter_options})

add_library(gangway_cuda_simulator SHARED
  cuda/call.cpp cuda/context.cpp cuda/context_calls.cpp cuda/copy_calls.cpp cuda/cubin.cpp
  cuda/device_calls.cpp cuda/launch_calls.cpp cuda/line_tables.cpp cuda/memory_calls.cpp
  cuda/module_calls.cpp cuda/stack_size.cpp cuda/stream_calls.cpp engine/aligned_tls.cpp
  engine/label_calls.cpp)
target_link_libraries(gangway_cuda_simulator PRIVATE gangway_simulator_ptx gangway_formats_elf)
set_target_properties(gangway_cuda_simulator PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
gangway_loadable(gangway_cuda_simulator lib/gangway/simulator/cuda cuda/exports.map)

add_subdirectory(gcn)
add_subdirectory(hsa)
