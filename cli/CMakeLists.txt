find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
# Static where it is to be had, so that `gangway run` works in a container that lacks libelf.
find_library(GANGWAY_LIBELF NAMES libelf.a elf REQUIRED)
find_library(GANGWAY_ZLIB NAMES libz.a z REQUIRED)
find_library(GANGWAY_ZSTD NAMES libzstd.a)

add_executable(gangway_command
  doctor.cpp environment.cpp program_info.cpp explain.cpp flags.cpp installation.cpp json.cpp
  linking.cpp listing.cpp llvm_program_info.cpp llvm_flags.cpp loader.cpp main.cpp
  offload_contents.cpp program_file.cpp reach.cpp subprocess.cpp system_info.cpp)
target_link_libraries(gangway_command PRIVATE gangway_plugin_gcc_kernel_abi gangway_plugin_llvm_kernel_abi
  gangway_simulator_engine CLI11::CLI11
  nlohmann_json::nlohmann_json ${GANGWAY_LIBELF} ${GANGWAY_ZLIB}
  $<$<BOOL:${GANGWAY_ZSTD}>:${GANGWAY_ZSTD}>)
target_compile_definitions(gangway_command PRIVATE GANGWAY_VERSION="${PROJECT_VERSION}"
  GANGWAY_LIBRARY_ARCHITECTURE="${CMAKE_LIBRARY_ARCHITECTURE}")
target_link_options(gangway_command PRIVATE -static-libstdc++)
set_target_properties(gangway_command PROPERTIES OUTPUT_NAME gangway)
gangway_place(gangway_command bin)
# These do little at run time, and their libraries are slow to optimise.
set_source_files_properties(json.cpp listing.cpp main.cpp PROPERTIES COMPILE_OPTIONS -O0)
configure_file(keep-ptx ${PROJECT_BINARY_DIR}/lib/gangway/keep-ptx COPYONLY)
install(PROGRAMS keep-ptx DESTINATION lib/gangway)
foreach(tool ptxas nvlink)
  configure_file(line-info ${PROJECT_BINARY_DIR}/lib/gangway/line-info/bin/${tool} COPYONLY)
  install(PROGRAMS line-info DESTINATION lib/gangway/line-info/bin RENAME ${tool})
endforeach()
