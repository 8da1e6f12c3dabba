gangway_folder(USES plugin/llvm/kernel_abi plugin/llvm/libomp
  SOURCES blocks.cpp claims.cpp data_operations.cpp info_log.cpp items.cpp mapping.cpp
    mapping_table.cpp shared_ranges.cpp transaction.cpp transfers.cpp unmapping.cpp update.cpp
    upload_list.cpp)
