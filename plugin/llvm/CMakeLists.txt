add_subdirectory(libomp)
add_subdirectory(kernel_abi)
add_subdirectory(mapping)
gangway_folder(USES plugin/llvm/mapping
  SOURCES constructs.cpp devices.cpp host_versions.cpp llvm_device.cpp nowait.cpp result_use.cpp
    zero_copy.cpp)
add_subdirectory(entry)
