add_library(gangway_simulator_gcn STATIC
  code_cache.cpp code_object.cpp disassembler.cpp dispatch.cpp elf_contents.cpp image.cpp
  instruction_set.cpp source_lines.cpp translation.cpp wave.cpp wave_start.cpp
  instructions/access.cpp instructions/atomic.cpp instructions/compare.cpp
  instructions/control.cpp instructions/floating.cpp instructions/integer.cpp
  instructions/lane_moves.cpp instructions/memory.cpp instructions/rows.cpp
  instructions/scalar.cpp instructions/shortcuts.cpp instructions/vector.cpp
  instructions/vector_translation.cpp)
target_link_libraries(gangway_simulator_gcn PUBLIC gangway_simulator_engine gangway_formats_elf ${CMAKE_DL_LIBS})
target_compile_options(gangway_simulator_gcn PRIVATE ${interpreter_options})
