# What other tools read of an installation. Each file finds the prefix from its own place.

# Fills in a file's @VARIABLES@, and gives it that path in the build tree and the installed one.
function(gangway_publish source path)
  configure_file(${source} ${PROJECT_BINARY_DIR}/${path} @ONLY NO_SOURCE_PERMISSIONS)
  cmake_path(GET path PARENT_PATH directory)
  install(FILES ${PROJECT_BINARY_DIR}/${path} DESTINATION ${directory})
endfunction()

foreach(file GangwayConfig.cmake GangwayFlags.cmake GangwayTargets.cmake)
  gangway_publish(cmake/${file} lib/cmake/Gangway/${file})
endforeach()
include(CMakePackageConfigHelpers)
write_basic_package_version_file(GangwayConfigVersion.cmake COMPATIBILITY SameMinorVersion)
gangway_publish(${CMAKE_CURRENT_BINARY_DIR}/GangwayConfigVersion.cmake
  lib/cmake/Gangway/GangwayConfigVersion.cmake)

foreach(name gangway gangway-offload)
  gangway_publish(pkgconfig/${name}.pc.in lib/pkgconfig/${name}.pc)
endforeach()
gangway_publish(modulefile.in share/gangway/modulefiles/gangway/${PROJECT_VERSION})
gangway_publish(completion.sh share/bash-completion/completions/gangway)

set(page ${PROJECT_BINARY_DIR}/share/man/man1/gangway.1)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/man/man1)
configure_file(gangway.1.in gangway.1.frame @ONLY)
add_custom_command(OUTPUT ${page}
  COMMAND gangway_command --list-options > options.txt
  COMMAND awk -f ${CMAKE_CURRENT_SOURCE_DIR}/manual.awk options.txt gangway.1.frame > ${page}
  DEPENDS gangway_command manual.awk ${CMAKE_CURRENT_BINARY_DIR}/gangway.1.frame VERBATIM)
add_custom_target(gangway_manual ALL DEPENDS ${page})
install(FILES ${page} DESTINATION share/man/man1)
install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION share/doc/gangway)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/gangway)

if(PROJECT_IS_TOP_LEVEL)
  include(debian/package.cmake)
else()
  # The parent gets the very targets that find_package gives, over the tree that is being built.
  include(cmake/GangwayTargets.cmake)
  include(cmake/GangwayFlags.cmake)
  _gangway_import(${PROJECT_BINARY_DIR} GLOBAL)
  add_dependencies(Gangway::gangway gangway_plugin)
  add_dependencies(Gangway::offload gangway_offload gangway_offload_stub gangway_linked_omptarget)
  add_dependencies(Gangway::command gangway_command gangway_interpose)
endif()
