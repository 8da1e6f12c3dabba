gangway_folder(USES simulator/check
  SOURCES call_counts.cpp driver_state.cpp links.cpp running_kernel.cpp)
