add_library(gangway_status STATIC codes.cpp cuda_codes.cpp)
