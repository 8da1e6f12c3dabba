gangway_folder(USES plugin/runtime simulator/engine
  SOURCES environment.cpp installation.cpp subprocess.cpp)
