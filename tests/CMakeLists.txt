find_package(GTest REQUIRED)

# A GoogleTest program, built as build/tests/<name>_tests.
function(gangway_test name)
  cmake_parse_arguments(TEST "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name}_tests ${TEST_SOURCES})
  target_link_libraries(${name}_tests PRIVATE ${TEST_LIBRARIES} GTest::gmock GTest::gtest_main)
  # Tests are compiled far more often than they are profiled.
  target_compile_options(${name}_tests PRIVATE -O0)
  target_compile_definitions(${name}_tests PRIVATE
    GANGWAY_SOURCE_DIR="${PROJECT_SOURCE_DIR}" GANGWAY_BUILD_DIR="${PROJECT_BINARY_DIR}")
  set_target_properties(${name}_tests PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name}_tests)
endfunction()

# The same tests again, as build/tests/<name>_without_avx2_tests, on the interpreters' plain paths.
function(gangway_test_without_avx2 name)
  set(program ${PROJECT_BINARY_DIR}/tests/${name}_without_avx2_tests)
  file(GENERATE OUTPUT ${program} CONTENT "#!/bin/sh
GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2 exec '${PROJECT_BINARY_DIR}/tests/${name}_tests' \"$@\"
" FILE_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  add_test(NAME ${name}_without_avx2 COMMAND ${program})
  set_tests_properties(${name}_without_avx2 PROPERTIES ENVIRONMENT_MODIFICATION
    LD_LIBRARY_PATH=path_list_prepend:${PROJECT_BINARY_DIR}/lib/gangway/simulator/cuda)
endfunction()

# Every folder that has a CMakeLists.txt holds the tests of one part.
file(GLOB parts CONFIGURE_DEPENDS */CMakeLists.txt plugin/*/CMakeLists.txt)
foreach(part ${parts})
  cmake_path(GET part PARENT_PATH directory)
  add_subdirectory(${directory})
endforeach()
