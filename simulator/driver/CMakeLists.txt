gangway_folder(USES simulator/check
  SOURCES call_counts.cpp driver_state.cpp running_kernel.cpp)
