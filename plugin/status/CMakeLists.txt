gangway_folder(USES formats
  SOURCES codes.cpp cuda_codes.cpp explain.cpp hsa_codes.cpp nccl_codes.cpp nvrtc_codes.cpp)
