# gangway_add_offload_flags(TARGET KIND [ARCH ARCHITECTURE...] [OPENACC])
#
# Compiles and links the target with what `gangway flags` prints for each language's compiler.
# The flags go into a response file during the build, since under FetchContent there is no command
# before that.
cmake_policy(VERSION 3.20...3.25)

if(CMAKE_SCRIPT_MODE_FILE)
  # The step that writes one response file.
  execute_process(COMMAND "${GANGWAY}" flags "${COMPILER}" ${ARGUMENTS}
    OUTPUT_VARIABLE flags COMMAND_ERROR_IS_FATAL ANY)
  file(WRITE "${OUTPUT}" "${flags}")
  return()
endif()

# Sets `result` to the response file, which all targets with the same compiler and arguments share.
function(_gangway_flags_file target language arguments result)
  set(compiler "${CMAKE_${language}_COMPILER}")
  string(SHA1 key "${compiler};${CMAKE_${language}_COMPILER_VERSION};${arguments}")
  string(SUBSTRING ${key} 0 12 key)
  set(file "${CMAKE_BINARY_DIR}/gangway-flags/${language}-${key}")
  set(writer gangway_flags_${language}_${key})
  if(NOT TARGET ${writer})
    add_custom_command(OUTPUT "${file}"
      COMMAND "${CMAKE_COMMAND}" "-DGANGWAY=$<TARGET_FILE:Gangway::command>"
        "-DCOMPILER=${compiler}" "-DARGUMENTS=${arguments}" "-DOUTPUT=${file}"
        -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
      DEPENDS Gangway::command "$<TARGET_FILE:Gangway::command>"
      COMMENT "Asking Gangway for the ${language} offload flags" VERBATIM)
    add_custom_target(${writer} DEPENDS "${file}")
    add_dependencies(${writer} Gangway::command)
  endif()
  add_dependencies(${target} ${writer})
  set(${result} "${file}" PARENT_SCOPE)
endfunction()

function(gangway_add_offload_flags target kind)
  cmake_parse_arguments(PARSE_ARGV 2 given OPENACC "" ARCH)
  if(DEFINED given_UNPARSED_ARGUMENTS OR DEFINED given_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "Expected gangway_add_offload_flags(TARGET KIND [ARCH ARCHITECTURE...] "
      "[OPENACC]), where KIND is cuda, hsa, cuda,hsa or host")
  endif()
  set(type "")
  if(TARGET ${target})
    get_target_property(type ${target} TYPE)
  endif()
  if(NOT type MATCHES "^(EXECUTABLE|(STATIC|SHARED|MODULE|OBJECT)_LIBRARY)$")
    message(FATAL_ERROR "gangway_add_offload_flags: '${target}' is not a target that compiles code")
  endif()

  set(arguments "${kind}")
  if(DEFINED given_ARCH)
    list(JOIN given_ARCH "," architectures)
    list(APPEND arguments "--arch=${architectures}")
  endif()
  if(given_OPENACC)
    list(APPEND arguments --openacc)
  endif()

  set(whose "")
  if(type MATCHES "STATIC|OBJECT")
    # Its device code is linked with the program.
    set(whose INTERFACE_)
  endif()
  # Options come before the objects, where --as-needed drops the flags' own -lm.
  # target_link_libraries would bind the caller to one of its two signatures.
  set_property(TARGET ${target} APPEND PROPERTY ${whose}LINK_LIBRARIES m)
  foreach(language C CXX Fortran)
    if(NOT CMAKE_${language}_COMPILER_LOADED)
      continue()
    endif()
    _gangway_flags_file(${target} ${language} "${arguments}" file)
    set(for_compiling "$<BUILD_INTERFACE:$<$<COMPILE_LANGUAGE:${language}>:@${file}>>")
    target_compile_options(${target} PRIVATE "${for_compiling}")
    set_property(TARGET ${target} APPEND PROPERTY ${whose}LINK_OPTIONS
      "$<BUILD_INTERFACE:$<$<LINK_LANGUAGE:${language}>:@${file}>>")
    # LLVM passes over an archive's device code, in silence, unless the program has some too.
    if(type STREQUAL "STATIC_LIBRARY" AND NOT CMAKE_${language}_COMPILER_ID STREQUAL "GNU")
      target_compile_options(${target} INTERFACE "${for_compiling}")
    endif()
  endforeach()
endfunction()
