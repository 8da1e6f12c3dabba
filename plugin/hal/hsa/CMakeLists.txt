gangway_folder(USES plugin/hal
  SOURCES device.cpp driver.cpp hardware_queues.cpp library.cpp pinned_memory.cpp pools.cpp
    queue.cpp system_events.cpp system_probe.cpp)
target_include_directories(${target} SYSTEM PUBLIC ${GANGWAY_HSA_INCLUDE_DIR})
