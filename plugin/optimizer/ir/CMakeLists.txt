gangway_folder(USES formats/ptx
  SOURCES control_flow.cpp data_flow.cpp function.cpp program.cpp reader.cpp values.cpp writer.cpp)
