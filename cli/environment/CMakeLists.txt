gangway_folder(USES plugin/runtime simulator/api simulator/engine
  SOURCES environment.cpp installation.cpp subprocess.cpp)
