gangway_test(image SOURCES amd_code_test.cpp image_cache_tests.cpp
  LIBRARIES gangway_plugin_image gangway_hsa_harness)
