gangway_folder(USES plugin/optimizer/openmp
  SOURCES all_lanes.cpp cyclic.cpp lane_code.cpp merges.cpp partition.cpp thread_state.cpp)
