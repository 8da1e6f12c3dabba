gangway_test(os SOURCES recycling_tests.cpp LIBRARIES gangway_plugin_os)
