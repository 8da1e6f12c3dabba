# fmt's own code is compiled once, from its headers, so that no libfmt is needed at run time.
add_library(gangway_text STATIC format.cpp printable.cpp printf.cpp regions.cpp values.cpp)
target_include_directories(gangway_text SYSTEM PUBLIC
  $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)
