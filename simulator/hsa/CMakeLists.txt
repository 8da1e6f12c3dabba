add_library(gangway_hsa_simulator SHARED
  agent_calls.cpp call.cpp copy_calls.cpp driver.cpp executable_calls.cpp fences.cpp kernel_run.cpp
  memory_calls.cpp pool_calls.cpp profiling_calls.cpp queue.cpp queue_calls.cpp signal_calls.cpp
  work.cpp ../engine/aligned_tls.cpp ../engine/label_calls.cpp)
target_include_directories(gangway_hsa_simulator SYSTEM PRIVATE ${GANGWAY_HSA_INCLUDE_DIR})
target_link_libraries(gangway_hsa_simulator PRIVATE gangway_simulator_gcn)
# HSA's headers declare the functions, so the list of exports alone hides the rest.
set_target_properties(gangway_hsa_simulator PROPERTIES OUTPUT_NAME hsa-runtime64 SOVERSION 1
  CXX_VISIBILITY_PRESET default)
gangway_loadable(gangway_hsa_simulator lib/gangway/simulator/hsa exports.map)
