gangway_folder(USES plugin/profile
  SOURCES fatal.cpp mpi_abort.cpp shutdown.cpp)
