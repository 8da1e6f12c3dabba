include(drop_in.cmake)

# The two libraries with which a program is linked to load Gangway by itself. They have names of
# their own, so no compiler's folder on LD_LIBRARY_PATH can stand in for them, and a program that
# has lost its Gangway does not start.

# An interposer, for libgomp's functions. It also needs both plugins, which then answer to their
# names even if libgomp comes before it in the program. It finds them by a DT_RPATH, which comes
# before LD_LIBRARY_PATH.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(gangway_offload SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
gangway_interposes(gangway_offload)
target_link_libraries(gangway_offload PRIVATE
  -Wl,--no-as-needed gangway_nvptx gangway_gcn -Wl,--as-needed)
target_link_options(gangway_offload PRIVATE LINKER:--disable-new-dtags)
set_target_properties(gangway_offload PROPERTIES
  OUTPUT_NAME gangway-offload INSTALL_RPATH "$ORIGIN")

# Programs are linked with this, which has that library's name and none of its functions. If the
# linker found them there, --as-needed could drop libgomp.
add_library(gangway_offload_stub SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
set_target_properties(gangway_offload_stub PROPERTIES OUTPUT_NAME gangway-offload)
gangway_place(gangway_offload_stub lib/gangway/link)

# Clang links with -lomptarget, and finds this library if link/ is searched first. That folder is
# on no run path, since some other runtimes are called libomptarget.so at run time too.
add_library(gangway_linked_omptarget SHARED $<TARGET_OBJECTS:gangway_omptarget>)
target_link_libraries(gangway_linked_omptarget PRIVATE gangway_plugin)
set_target_properties(gangway_linked_omptarget PROPERTIES
  OUTPUT_NAME gangway-omptarget INSTALL_RPATH "$ORIGIN/..")
gangway_loadable(gangway_linked_omptarget lib/gangway libomptarget.map)

# A linker script, since through a symbolic link the linker would mistake the library's $ORIGIN.
set(script ${PROJECT_BINARY_DIR}/lib/gangway/link/libomptarget.so)
file(CONFIGURE OUTPUT ${script} CONTENT "INPUT(../libgangway-omptarget.so)\n")
install(FILES ${script} DESTINATION lib/gangway/link)
