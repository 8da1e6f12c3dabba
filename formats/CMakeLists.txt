# fmt's own code is compiled once, from its headers, so that no libfmt is needed at run time.
gangway_folder(SOURCES format.cpp printable.cpp printf.cpp regions.cpp values.cpp)
target_include_directories(gangway_formats SYSTEM PUBLIC
  $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)
add_subdirectory(elf)
add_subdirectory(ptx)
