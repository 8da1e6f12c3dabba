# The two libraries with which a program is linked to load Gangway by itself. They have names of
# their own, so no compiler's folder on LD_LIBRARY_PATH can stand in for them, and a program that
# has lost its Gangway does not start.

# libgomp opens its plugins by name, and a program's DT_RUNPATH has no say in that. But a library
# that is already loaded answers to its name, so this one, which has no code, needs both. It finds
# them by a DT_RPATH, which comes before LD_LIBRARY_PATH.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(gangway_offload SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_link_libraries(gangway_offload PRIVATE
  -Wl,--no-as-needed gangway_nvptx gangway_gcn -Wl,--as-needed)
target_link_options(gangway_offload PRIVATE LINKER:--disable-new-dtags)
set_target_properties(gangway_offload PROPERTIES
  OUTPUT_NAME gangway-offload INSTALL_RPATH "$ORIGIN")
gangway_place(gangway_offload lib/gangway)

# Clang links with -lomptarget, and finds this library if link/ is searched first. That folder is
# on no run path, since some other runtimes are called libomptarget.so at run time too.
add_library(gangway_linked_omptarget SHARED $<TARGET_OBJECTS:gangway_omptarget>)
target_link_libraries(gangway_linked_omptarget PRIVATE gangway)
set_target_properties(gangway_linked_omptarget PROPERTIES
  OUTPUT_NAME gangway-omptarget INSTALL_RPATH "$ORIGIN/..")
gangway_loadable(gangway_linked_omptarget lib/gangway ../llvm/libomptarget.map)

# A linker script, since through a symbolic link the linker would mistake the library's $ORIGIN.
set(script ${PROJECT_BINARY_DIR}/lib/gangway/link/libomptarget.so)
file(CONFIGURE OUTPUT ${script} CONTENT "INPUT(../libgangway-omptarget.so)\n")
install(FILES ${script} DESTINATION lib/gangway/link)
