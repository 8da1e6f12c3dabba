find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_compile_definitions(GANGWAY_VERSION="${PROJECT_VERSION}"
  GANGWAY_LIBRARY_ARCHITECTURE="${CMAKE_LIBRARY_ARCHITECTURE}")
foreach(folder environment program flags doctor)
  add_subdirectory(${folder})
endforeach()

gangway_folder(USES cli/doctor cli/flags SOURCES explain.cpp json.cpp listing.cpp reach.cpp)
target_link_libraries(gangway_cli PUBLIC CLI11::CLI11 PRIVATE nlohmann_json::nlohmann_json)

add_executable(gangway_command main.cpp)
target_link_libraries(gangway_command PRIVATE gangway_cli)
target_link_options(gangway_command PRIVATE -static-libstdc++)
set_target_properties(gangway_command PROPERTIES OUTPUT_NAME gangway)
gangway_place(gangway_command bin)
# These do little at run time, and their libraries are slow to optimise.
set_source_files_properties(json.cpp listing.cpp main.cpp PROPERTIES COMPILE_OPTIONS -O0)
