# The cases are tables in Python, which cost no time to compile. They reach the interpreter through
# this library.
add_library(gangway_gcn_probe MODULE harness/probe.cpp)
target_link_libraries(gangway_gcn_probe PRIVATE gangway_simulator_amdgpu_instructions)

set(program ${PROJECT_BINARY_DIR}/tests/gcn_instruction_tests)
file(GENERATE OUTPUT ${program} CONTENT "#!/bin/sh
${GANGWAY_SANITIZER_SETTINGS}exec python3 -B '${CMAKE_CURRENT_SOURCE_DIR}/run_tests.py' '$<TARGET_FILE:gangway_gcn_probe>' \"$@\"
" FILE_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
add_test(NAME gcn_instruction COMMAND ${program})
gangway_test_without_avx2(gcn_instruction)
