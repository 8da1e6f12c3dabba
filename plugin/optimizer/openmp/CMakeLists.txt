gangway_folder(USES plugin/optimizer/passes
  SOURCES atomics.cpp call_graph.cpp final_barrier.cpp frames.cpp invariant_loads.cpp lane_mask.cpp
    lower_updates.cpp obstacles.cpp promote_frame.cpp runtime.cpp synchronization.cpp)
