gangway_folder(USES plugin/hal
  SOURCES copies.cpp device.cpp driver.cpp hardware_queues.cpp library.cpp peer_access.cpp
    pinned_memory.cpp pools.cpp queue.cpp rect_copies.cpp staging_buffers.cpp system_events.cpp
    system_probe.cpp)
target_include_directories(${target} SYSTEM PUBLIC ${GANGWAY_HSA_INCLUDE_DIR})
