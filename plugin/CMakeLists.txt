find_package(Threads REQUIRED)

# From the bottom up; docs/internals/architecture.md has the picture.
foreach(folder interpose status os policy image optimizer hal profile process device runtime api gcc llvm)
  add_subdirectory(${folder})
endforeach()

gangway_folder(TYPE SHARED USES plugin/api plugin/gcc/entry plugin/llvm/entry
  SOURCES check_total.cpp)
target_link_libraries(${target} PRIVATE gangway_plugin_gcc_entry_cuda gangway_plugin_gcc_entry_hsa)
set_target_properties(${target} PROPERTIES OUTPUT_NAME gangway)
gangway_loadable(${target} lib libgangway.map)

add_subdirectory(link)
