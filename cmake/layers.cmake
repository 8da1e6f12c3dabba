# Each source folder is one target, and may include only its own files and those of the folders
# that it uses, directly or not. A folder can use only those that were added before it, so the graph
# has no cycle.

# Makes the target for the current folder: plugin/hal/cuda gives gangway_plugin_hal_cuda.
#   TYPE     as for add_library, or EXECUTABLE. The default is STATIC, or INTERFACE without sources.
#   USES     the folders beneath it, from the project's top
#   SOURCES  its own
# The target's name is left in `target`.
function(gangway_folder)
  cmake_parse_arguments(FOLDER "" TYPE "USES;SOURCES" ${ARGN})
  cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY ${PROJECT_SOURCE_DIR}
    OUTPUT_VARIABLE folder)
  string(REPLACE "/" "_" target gangway_${folder})
  set(target ${target} PARENT_SCOPE)
  set(scope PUBLIC)
  if(NOT FOLDER_SOURCES)
    set(FOLDER_TYPE INTERFACE)
    set(scope INTERFACE)
  elseif(NOT FOLDER_TYPE)
    set(FOLDER_TYPE STATIC)
  elseif(FOLDER_TYPE MATCHES "SHARED|EXECUTABLE")
    set(scope PRIVATE)
  endif()

  set(visible ${folder})
  foreach(used ${FOLDER_USES})
    string(REPLACE "/" "_" library gangway_${used})
    if(NOT TARGET ${library})
      message(FATAL_ERROR "${folder} can't use ${used}, which is not among the folders before it")
    endif()
    get_target_property(beneath ${library} GANGWAY_VISIBLE_FOLDERS)
    list(APPEND visible ${beneath})
    list(APPEND libraries ${library})
  endforeach()
  list(REMOVE_DUPLICATES visible)

  file(GLOB files CONFIGURE_DEPENDS *.cpp *.hpp)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/check_includes.cmake)
  add_custom_command(OUTPUT includes.checked
    COMMAND ${CMAKE_COMMAND} -DTOP=${PROJECT_SOURCE_DIR} "-DVISIBLE=${visible}" -P ${script}
    COMMAND ${CMAKE_COMMAND} -E touch includes.checked
    DEPENDS ${files} ${script} COMMENT "Checking what ${folder} includes" VERBATIM)

  if(FOLDER_TYPE STREQUAL EXECUTABLE)
    add_executable(${target} ${FOLDER_SOURCES})
  else()
    add_library(${target} ${FOLDER_TYPE} ${FOLDER_SOURCES})
  endif()
  # As a part of the target, the check would keep its files from being compiled beside others.
  add_custom_target(${target}_includes DEPENDS includes.checked)
  add_dependencies(${target} ${target}_includes)
  set_target_properties(${target} PROPERTIES GANGWAY_VISIBLE_FOLDERS "${visible}")
  target_link_libraries(${target} ${scope} ${libraries})
endfunction()
