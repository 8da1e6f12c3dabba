gangway_folder(USES formats/elf simulator/engine
  SOURCES code_cache.cpp code_object.cpp disassembler.cpp dispatch.cpp elf_contents.cpp image.cpp
    source_lines.cpp translation.cpp wave.cpp)
target_compile_options(${target} PRIVATE ${interpreter_options})
target_link_libraries(${target} PUBLIC ${CMAKE_DL_LIBS})
add_subdirectory(instructions)
