add_library(gangway_llvm STATIC
  mapping_table.cpp)
target_link_libraries(gangway_llvm PUBLIC gangway_core gangway_image)
