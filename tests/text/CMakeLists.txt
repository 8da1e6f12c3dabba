gangway_test(text SOURCES values_test.cpp LIBRARIES gangway_text)
