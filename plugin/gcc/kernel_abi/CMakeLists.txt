gangway_folder(USES plugin/gcc/libgomp plugin/optimizer
  SOURCES console.cpp control_variables.cpp function_tables.cpp gcn.cpp heap_use.cpp host.cpp
    kernel_abi.cpp mailbox.cpp newlib.cpp nvptx.cpp optimization.cpp suitability.cpp tuning.cpp)
