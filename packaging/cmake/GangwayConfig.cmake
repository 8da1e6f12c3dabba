# find_package(Gangway) gives Gangway::gangway, Gangway::offload, Gangway::command and
# gangway_add_offload_flags.

if(CMAKE_VERSION VERSION_LESS 3.20)
  set(Gangway_FOUND FALSE)
  set(Gangway_NOT_FOUND_MESSAGE "Gangway's package needs CMake 3.20 or later")
  return()
endif()
foreach(_gangway_component IN LISTS Gangway_FIND_COMPONENTS)
  if(Gangway_FIND_REQUIRED_${_gangway_component})
    set(Gangway_FOUND FALSE)
    set(Gangway_NOT_FOUND_MESSAGE "Gangway has no components, so none is '${_gangway_component}'")
    return()
  endif()
endforeach()
if(TARGET Gangway::gangway)
  return()
endif()

# This file may have been reached through a link, such as /lib for /usr/lib.
get_filename_component(_gangway_prefix "${CMAKE_CURRENT_LIST_FILE}" REALPATH)
get_filename_component(_gangway_prefix "${_gangway_prefix}/../../../.." ABSOLUTE)
include("${CMAKE_CURRENT_LIST_DIR}/GangwayTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/GangwayFlags.cmake")
_gangway_import("${_gangway_prefix}")
# Installing a program takes away the run path that CMake gave it, and leaves this one. Its last
# slash keeps the linker from merging the two.
set_property(TARGET Gangway::offload APPEND PROPERTY
  INTERFACE_LINK_LIBRARIES "-Wl,-rpath,\"${_gangway_prefix}/lib/gangway/\"")
unset(_gangway_prefix)
