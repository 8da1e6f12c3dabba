add_subdirectory(libgomp)
add_subdirectory(kernel_abi)
gangway_folder(USES plugin/gcc/kernel_abi
  SOURCES acc_prof.cpp copy_batch.cpp counting.cpp devices.cpp exit_handler.cpp gcc_device.cpp
    host_fallback.cpp)
add_subdirectory(entry)
