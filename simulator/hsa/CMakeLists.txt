gangway_folder(TYPE SHARED USES simulator/api simulator/driver simulator/amdgpu/instructions
  SOURCES agent_calls.cpp call.cpp copy_calls.cpp driver.cpp executable_calls.cpp fences.cpp
    kernel_run.cpp memory_calls.cpp pool_calls.cpp queue.cpp queue_calls.cpp signal_calls.cpp
    work.cpp)
target_include_directories(${target} SYSTEM PRIVATE ${GANGWAY_HSA_INCLUDE_DIR})
# HSA's headers declare the functions, so the list of exports alone hides the rest.
set_target_properties(${target} PROPERTIES OUTPUT_NAME hsa-runtime64 SOVERSION 1
  CXX_VISIBILITY_PRESET default)
gangway_loadable(${target} lib/gangway/simulator/hsa exports.map)
