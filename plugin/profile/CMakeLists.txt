gangway_folder(USES plugin/hal
  SOURCES recorded_backend.cpp recorder.cpp summary.cpp timeline.cpp waste.cpp)
find_package(nlohmann_json REQUIRED)
target_link_libraries(${target} PRIVATE nlohmann_json::nlohmann_json)
