gangway_test(formats
  SOURCES elf_test.cpp printable_test.cpp ptx_test.cpp regions_test.cpp values_test.cpp
    ../fuzz/elf_builder.cpp
  LIBRARIES gangway_formats_elf gangway_formats_ptx)
