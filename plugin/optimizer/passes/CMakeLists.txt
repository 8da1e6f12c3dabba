gangway_folder(USES plugin/optimizer/ir
  SOURCES cap_registers.cpp coalesce.cpp dead_code.cpp folding.cpp hoist.cpp inline_calls.cpp link.cpp prune.cpp
    reconverge.cpp simplify.cpp ssa.cpp)
