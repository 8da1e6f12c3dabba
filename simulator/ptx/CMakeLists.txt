gangway_folder(USES formats/ptx simulator/engine
  SOURCES access.cpp builtins.cpp dynamic_stack.cpp launch.cpp linker.cpp module.cpp
    program.cpp registers.cpp variable.cpp warp.cpp warp_report.cpp)
target_compile_options(${target} PRIVATE ${interpreter_options})
add_subdirectory(instructions)
