gangway_folder(USES plugin/runtime
  SOURCES amdgcn.cpp gpu.cpp host.cpp library.cpp messages.cpp nvptx.cpp printf_ring.cpp
    registry.cpp tuning.cpp)

configure_file(amdgpu-printf.h ${PROJECT_BINARY_DIR}/lib/gangway/amdgpu-printf.h COPYONLY)
install(FILES amdgpu-printf.h DESTINATION lib/gangway)
