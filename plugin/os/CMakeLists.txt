gangway_folder(USES plugin/status
  SOURCES flush.cpp job_queue.cpp log.cpp mpi_job.cpp parallel_copy.cpp recycling.cpp
    system_probe.cpp threads.cpp vendor_library.cpp)
target_link_libraries(${target} PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
