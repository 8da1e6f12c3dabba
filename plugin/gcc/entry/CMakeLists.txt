gangway_folder(TYPE OBJECT USES plugin/gcc
  SOURCES copies.cpp observer.cpp)

# libgomp passes nothing that tells two plugins apart, so each vendor gets its own entry points.
foreach(vendor cuda hsa)
  add_library(${target}_${vendor} OBJECT interop.cpp memory.cpp openacc.cpp openmp.cpp)
  target_compile_definitions(${target}_${vendor} PRIVATE GANGWAY_VENDOR=${vendor})
  target_link_libraries(${target}_${vendor} PUBLIC gangway_plugin_gcc)
endforeach()
