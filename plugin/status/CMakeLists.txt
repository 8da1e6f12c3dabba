gangway_folder(SOURCES codes.cpp cuda_codes.cpp hsa_codes.cpp nccl_codes.cpp nvrtc_codes.cpp)
