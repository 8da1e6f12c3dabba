gangway_folder(USES plugin/llvm/kernel_abi plugin/llvm/libomp
  SOURCES data_operations.cpp info_log.cpp items.cpp mapping.cpp mapping_table.cpp
    shared_ranges.cpp transfers.cpp)
