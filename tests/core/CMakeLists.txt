find_library(GANGWAY_RAPIDCHECK rapidcheck REQUIRED)

gangway_test(core LIBRARIES gangway_core gangway_cuda_harness gangway_hsa_harness
  ${GANGWAY_RAPIDCHECK}
  SOURCES cuda_outsider.cpp hsa_outsider.cpp rig.cpp device_tests.cpp image_cache_tests.cpp
    pool_tests.cpp property_tests.cpp recycling_tests.cpp turnstile_tests.cpp)
set(drivers ${PROJECT_BINARY_DIR}/lib/gangway/simulator)
set_tests_properties(core PROPERTIES ENVIRONMENT_MODIFICATION
  LD_LIBRARY_PATH=path_list_prepend:${drivers}/cuda:${drivers}/hsa)
