gangway_folder(
  USES plugin/os
  SOURCES amd_calls.cpp amd_code.cpp amd_metadata.cpp elf_bytes.cpp elf_file.cpp image_cache.cpp
    images.cpp llvm_image.cpp loaded_objects.cpp)
