gangway_folder(USES plugin/hal plugin/image
  SOURCES context.cpp copies.cpp device.cpp driver.cpp library.cpp linker.cpp stopwatch.cpp
    system_probe.cpp)
