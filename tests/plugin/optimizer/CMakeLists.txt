gangway_test(optimizer SOURCES ir_test.cpp kernels_test.cpp openmp_passes_test.cpp passes_test.cpp
  LIBRARIES gangway_plugin_optimizer)
