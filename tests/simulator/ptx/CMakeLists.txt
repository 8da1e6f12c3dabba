add_library(gangway_instruction_tables STATIC
  cases.cpp exact.cpp form.cpp form_kernel.cpp program.cpp
  bit_forms.cpp comparison_forms.cpp conversion_forms.cpp floating_forms.cpp integer_forms.cpp
  memory_forms.cpp warp_forms.cpp
  branch_programs.cpp call_programs.cpp environment_programs.cpp linking_programs.cpp
  synchronisation_programs.cpp)
target_compile_options(gangway_instruction_tables PRIVATE -O0)

gangway_cuda_test(instruction SOURCES instruction_tests.cpp LIBRARIES gangway_instruction_tables)
gangway_test_without_avx2(instruction)

find_program(GANGWAY_PTXAS ptxas PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin)
gangway_test(coverage SOURCES coverage_tests.cpp table_tests.cpp
  LIBRARIES gangway_instruction_tables gangway_simulator_ptx_instructions)
target_compile_definitions(coverage_tests PRIVATE GANGWAY_PTXAS="${GANGWAY_PTXAS}"
  GANGWAY_NVPTX_LIBRARY_DIR="/usr/lib/gcc/${CMAKE_LIBRARY_ARCHITECTURE}/12/accel/nvptx-none")
