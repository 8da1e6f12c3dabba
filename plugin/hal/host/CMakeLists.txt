gangway_folder(USES plugin/hal
  SOURCES device.cpp)
