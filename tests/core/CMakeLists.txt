find_library(GANGWAY_RAPIDCHECK rapidcheck REQUIRED)

gangway_test(core LIBRARIES gangway_core gangway_cuda_harness ${GANGWAY_RAPIDCHECK}
  SOURCES rig.cpp device_tests.cpp pool_tests.cpp property_tests.cpp)
set_tests_properties(core PROPERTIES ENVIRONMENT_MODIFICATION
  LD_LIBRARY_PATH=path_list_prepend:${PROJECT_BINARY_DIR}/lib/gangway/simulator/cuda)
