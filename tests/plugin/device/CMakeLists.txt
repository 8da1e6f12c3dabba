find_library(GANGWAY_RAPIDCHECK rapidcheck REQUIRED)

gangway_test(device LIBRARIES gangway_plugin_runtime gangway_cuda_harness gangway_hsa_harness
  ${GANGWAY_RAPIDCHECK}
  SOURCES calibration_tests.cpp copy_tests.cpp cuda_outsider.cpp device_tests.cpp hsa_copy_tests.cpp
    hsa_outsider.cpp launch_gate_tests.cpp memory_pool_tests.cpp property_tests.cpp rig.cpp
    user_queue_tests.cpp)
set(drivers ${PROJECT_BINARY_DIR}/lib/gangway/simulator)
set_tests_properties(device PROPERTIES ENVIRONMENT_MODIFICATION
  LD_LIBRARY_PATH=path_list_prepend:${drivers}/cuda:${drivers}/hsa)
