gangway_folder(USES simulator/engine
  SOURCES checker.cpp findings.cpp labels.cpp)
