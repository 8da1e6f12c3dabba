# Nothing in libgangway.so refers to the entry points, so an archive would not supply them.
gangway_folder(TYPE OBJECT USES plugin/interpose plugin/llvm
  SOURCES choice.cpp compiler_entries.cpp early_load.cpp interop.cpp routines.cpp)
