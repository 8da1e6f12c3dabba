gangway_folder(USES simulator/amdgpu
  SOURCES access.cpp atomic.cpp compare.cpp control.cpp floating.cpp integer.cpp lane_moves.cpp
    memory.cpp rows.cpp scalar.cpp shortcuts.cpp vector.cpp vector_translation.cpp)
target_compile_options(${target} PRIVATE ${interpreter_options})
