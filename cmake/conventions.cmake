# Language level, warnings and the layout of the build tree, which mirrors the installed one.

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
else()
  # The build type is the parent's to choose. Having none is no wish for a slow runtime.
  add_compile_options($<$<CONFIG:>:-O2>)
  # The names, places and run paths of the libraries are how they find each other.
  foreach(type ${CMAKE_BUILD_TYPE} ${CMAKE_CONFIGURATION_TYPES})
    string(TOUPPER ${type} type)
    set(CMAKE_${type}_POSTFIX "")
  endforeach()
  set(CMAKE_INSTALL_RPATH "")
  set(CMAKE_UNITY_BUILD OFF)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)

add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow>")
# Aggregates are built from the fields that matter; the others have defaults.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wno-missing-field-initializers>")
if(GANGWAY_WARNINGS_AS_ERRORS)
  add_compile_options(-Werror)
endif()
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)

# Builds a program or library into that folder of the tree, and installs it there.
function(gangway_place target directory)
  # A generator expression keeps CMake from adding a folder for each build type.
  set(place $<1:${PROJECT_BINARY_DIR}/${directory}>)
  set_target_properties(${target} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${place} RUNTIME_OUTPUT_DIRECTORY ${place})
  install(TARGETS ${target} DESTINATION ${directory})
endfunction()

# A library that is loaded into someone else's process. It carries its own C++ runtime, because the
# process may hold an older one; it exports only what `exports` lists; and it is never unloaded,
# because it owns threads, exit handlers or thread-local destructors.
function(gangway_loadable target directory exports)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/${exports})
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${script})
  target_link_options(${target} PRIVATE -static-libstdc++
    LINKER:--version-script=${script},--no-undefined,--gc-sections,--as-needed,-z,nodelete)
  gangway_place(${target} ${directory})
endfunction()
