gangway_test(text SOURCES regions_test.cpp values_test.cpp LIBRARIES gangway_text)
