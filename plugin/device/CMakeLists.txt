gangway_folder(USES plugin/image plugin/policy plugin/process
  SOURCES allocator.cpp calibration.cpp device.cpp device_context.cpp large_copies.cpp
    launch_gate.cpp launcher.cpp memory_pool.cpp pinned_ranges.cpp queue_pool.cpp
    transfer_batches.cpp transfer_engine.cpp user_queues.cpp)
