add_library(gangway_hsa_harness STATIC assembler.cpp runtime.cpp)
target_include_directories(gangway_hsa_harness SYSTEM PUBLIC ${GANGWAY_HSA_INCLUDE_DIR})
target_link_libraries(gangway_hsa_harness PUBLIC gangway_process_harness ${CMAKE_DL_LIBS})
target_compile_options(gangway_hsa_harness PRIVATE -O0)
target_compile_definitions(gangway_hsa_harness PRIVATE
  GANGWAY_CODE_OBJECT_DIR="${CMAKE_CURRENT_BINARY_DIR}")
