gangway_test(policy SOURCES overrides_test.cpp rule_one_test.cpp table_test.cpp
             LIBRARIES gangway_plugin_policy)
