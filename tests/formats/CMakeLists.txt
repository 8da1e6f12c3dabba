gangway_test(formats SOURCES printable_test.cpp regions_test.cpp values_test.cpp LIBRARIES gangway_formats)
