add_library(gangway_simulator_gcn STATIC
  code_object.cpp disassembler.cpp dispatch.cpp elf_contents.cpp image.cpp instruction_set.cpp)
target_link_libraries(gangway_simulator_gcn PUBLIC gangway_simulator_engine ${CMAKE_DL_LIBS})
# Each operation rounds once, in the wave's mode.
target_compile_options(gangway_simulator_gcn PRIVATE
  -ffp-contract=off -frounding-math -fno-math-errno)
