add_library(gangway_process_harness STATIC new_process.cpp)
target_link_libraries(gangway_process_harness PUBLIC GTest::gtest)
target_compile_options(gangway_process_harness PRIVATE -O0)

add_library(gangway_cuda_harness STATIC driver.cpp)
target_link_libraries(gangway_cuda_harness PUBLIC gangway_process_harness ${CMAKE_DL_LIBS})
target_compile_options(gangway_cuda_harness PRIVATE -O0)

# A test program that opens whichever libcuda.so.1 is on the library path. Under ctest, that is the
# software driver.
function(gangway_cuda_test name)
  cmake_parse_arguments(TEST "" "" "SOURCES;LIBRARIES" ${ARGN})
  gangway_test(${name} SOURCES ${TEST_SOURCES} LIBRARIES gangway_cuda_harness ${TEST_LIBRARIES})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT_MODIFICATION
    LD_LIBRARY_PATH=path_list_prepend:${PROJECT_BINARY_DIR}/lib/gangway/simulator/cuda)
endfunction()
