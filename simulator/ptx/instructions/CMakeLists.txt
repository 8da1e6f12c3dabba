gangway_folder(USES simulator/ptx
  SOURCES atomic.cpp bit_field.cpp carry.cpp collective.cpp compare.cpp compute.cpp control.cpp
    convert.cpp counters.cpp floating.cpp integer.cpp memory.cpp move.cpp reconvergence.cpp
    stack.cpp statement.cpp translator.cpp)
target_compile_options(${target} PRIVATE ${interpreter_options})
