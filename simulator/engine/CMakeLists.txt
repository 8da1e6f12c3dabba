gangway_folder(USES formats plugin/status
  SOURCES address_space.cpp driver_thread.cpp fault_plan.cpp grid_runner.cpp link_model.cpp
    memory_view.cpp note.cpp scheduler.cpp settings.cpp vector_unit.cpp worker_pool.cpp)
target_link_libraries(${target} PUBLIC Threads::Threads)
