gangway_folder(USES plugin/os
  SOURCES error_handler.cpp overrides.cpp policy.cpp)
