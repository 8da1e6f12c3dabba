gangway_folder(USES plugin/interpose plugin/runtime
  SOURCES construct.cpp libgomp.cpp presence.cpp)
