# A target is a library with one function of targets.hpp. scripts/fuzz builds the programs
# fuzz_<name>, with Clang and its sanitizers.
function(gangway_fuzz_target name)
  cmake_parse_arguments(TARGET "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_library(gangway_fuzz_${name} STATIC ${name}_target.cpp ${TARGET_SOURCES})
  target_link_libraries(gangway_fuzz_${name} PUBLIC ${TARGET_LIBRARIES})
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL libfuzzer_entry.cpp)
  target_compile_definitions(fuzz_${name} PRIVATE GANGWAY_FUZZ_TARGET=read_${name})
  target_link_libraries(fuzz_${name} PRIVATE gangway_fuzz_${name})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer -fuse-ld=lld-19)
endfunction()

gangway_fuzz_target(cache LIBRARIES gangway_plugin_image)
gangway_fuzz_target(settings LIBRARIES gangway_plugin_runtime gangway_simulator_engine)
gangway_fuzz_target(ptx LIBRARIES gangway_simulator_ptx_instructions gangway_plugin_image)
gangway_fuzz_target(optimizer LIBRARIES gangway_plugin_optimizer)
# These sources belong to a driver, which exports none of their functions.
set(driver ${PROJECT_SOURCE_DIR}/simulator/cuda)
gangway_fuzz_target(elf LIBRARIES gangway_simulator_amdgpu_instructions gangway_plugin_image
  SOURCES ${driver}/cubin.cpp ${driver}/line_tables.cpp)
gangway_fuzz_target(program LIBRARIES gangway_cli_program)

add_library(gangway_fuzz_seeds STATIC
  cache_seeds.cpp corpus_seeds.cpp elf_builder.cpp elf_seeds.cpp program_seeds.cpp)
target_link_libraries(gangway_fuzz_seeds PUBLIC gangway_hsa_harness)
target_compile_definitions(gangway_fuzz_seeds PRIVATE
  GANGWAY_CORPUS_DIR="${CMAKE_CURRENT_SOURCE_DIR}/corpus")
add_executable(fuzz_seeds write_seeds.cpp)
target_link_libraries(fuzz_seeds PRIVATE gangway_fuzz_seeds gangway_instruction_tables)
foreach(part gangway_fuzz_seeds fuzz_seeds)
  target_compile_options(${part} PRIVATE -O0)
endforeach()

gangway_test(parser
  SOURCES elf_limits_test.cpp ptx_limits_test.cpp reconvergence_test.cpp replay_test.cpp
    settings_limits_test.cpp
  LIBRARIES gangway_fuzz_seeds gangway_fuzz_cache gangway_fuzz_elf gangway_fuzz_program
    gangway_fuzz_optimizer gangway_fuzz_ptx gangway_fuzz_settings)
