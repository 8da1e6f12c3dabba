gangway_test(os SOURCES parallel_copy_tests.cpp recycling_tests.cpp LIBRARIES gangway_plugin_os)
