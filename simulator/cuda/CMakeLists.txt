gangway_folder(TYPE SHARED
  USES formats/elf simulator/api simulator/driver simulator/ptx/instructions
  SOURCES call.cpp context.cpp context_calls.cpp copy_calls.cpp cubin.cpp device_calls.cpp
    launch_calls.cpp line_tables.cpp memory_calls.cpp module_calls.cpp stream_calls.cpp)
set_target_properties(${target} PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
gangway_loadable(${target} lib/gangway/simulator/cuda exports.map)
