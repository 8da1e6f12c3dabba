gangway_test(engine SOURCES crew_tests.cpp vector_unit_tests.cpp
  LIBRARIES gangway_simulator_engine gangway_process_harness)
