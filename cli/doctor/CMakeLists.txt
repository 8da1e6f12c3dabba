gangway_folder(USES cli/program plugin/gcc/libgomp
  SOURCES doctor.cpp llvm_program_info.cpp optimization.cpp program_info.cpp system_info.cpp)
