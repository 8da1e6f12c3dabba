gangway_test(status SOURCES codes_test.cpp headers_test.cpp LIBRARIES gangway_plugin_status)
