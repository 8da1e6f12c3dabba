find_package(CLI11 REQUIRED)

add_executable(gangway_command
  environment.cpp flags.cpp installation.cpp main.cpp subprocess.cpp)
target_link_libraries(gangway_command PRIVATE gangway_gcc gangway_simulator_engine CLI11::CLI11)
target_compile_definitions(gangway_command PRIVATE GANGWAY_VERSION="${PROJECT_VERSION}")
target_link_options(gangway_command PRIVATE -static-libstdc++)
set_target_properties(gangway_command PROPERTIES
  OUTPUT_NAME gangway RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Only the command line is parsed here, and CLI11 is slow to optimise.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
install(TARGETS gangway_command RUNTIME DESTINATION bin)
