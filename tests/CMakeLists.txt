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

# Every folder that has a CMakeLists.txt holds the tests of one part.
file(GLOB parts CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(part ${parts})
  cmake_path(GET part PARENT_PATH directory)
  add_subdirectory(${directory})
endforeach()
