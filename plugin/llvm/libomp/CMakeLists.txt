gangway_folder(USES plugin/image plugin/process
  SOURCES libomp.cpp ompt.cpp)
