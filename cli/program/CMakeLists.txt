gangway_folder(USES cli/environment plugin/gcc/kernel_abi plugin/llvm/kernel_abi
  SOURCES linking.cpp loader.cpp offload_contents.cpp program_file.cpp)
