gangway_folder(USES plugin/status plugin/os formats/elf formats/ptx
  SOURCES amd_calls.cpp amd_code.cpp amd_metadata.cpp image_cache.cpp images.cpp llvm_image.cpp
    loaded_objects.cpp)
