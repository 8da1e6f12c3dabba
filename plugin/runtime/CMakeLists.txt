gangway_folder(USES plugin/device plugin/hal/cuda plugin/hal/hsa plugin/hal/host
  SOURCES bypass.cpp device_image.cpp device_report.cpp enumerate_devices.cpp
    occupancy.cpp offload_device.cpp peer_copy.cpp rectangles.cpp requirements.cpp
    select_devices.cpp settings.cpp visibility.cpp)
