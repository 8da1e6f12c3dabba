# Gangway's targets, over an installed tree or a build tree.
cmake_policy(VERSION 3.20...3.25)

# _gangway_import(PREFIX [GLOBAL])
function(_gangway_import prefix)
  add_executable(Gangway::command IMPORTED ${ARGN})
  set_target_properties(Gangway::command PROPERTIES IMPORTED_LOCATION "${prefix}/bin/gangway")

  add_library(Gangway::gangway SHARED IMPORTED ${ARGN})
  set_target_properties(Gangway::gangway PROPERTIES
    IMPORTED_LOCATION "${prefix}/lib/libgangway.so" IMPORTED_SONAME libgangway.so
    INTERFACE_INCLUDE_DIRECTORIES "${prefix}/include"
    FORTRAN_SOURCE "${prefix}/include/gangway/gangway.f90")

  set(plugins "${prefix}/lib/gangway")
  add_library(Gangway::offload SHARED IMPORTED ${ARGN})
  set_target_properties(Gangway::offload PROPERTIES
    IMPORTED_LOCATION "${plugins}/libgangway-offload.so" IMPORTED_SONAME libgangway-offload.so)
  # The linker must meet the stub first, and as a link option it also comes before libgomp. The
  # program names nothing in it, so --as-needed would drop it.
  set_property(TARGET Gangway::offload PROPERTY INTERFACE_LINK_OPTIONS
    "LINKER:--push-state,--no-as-needed,${plugins}/link/libgangway-offload.so,--pop-state")
  # Under older policies link options stop at a static library, and link items don't. CMake hands
  # such a flag to the shell as it is.
  set_property(TARGET Gangway::offload PROPERTY INTERFACE_LINK_LIBRARIES "-L\"${plugins}/link\""
    "-Wl,--push-state,--no-as-needed,\"${plugins}/libgangway-offload.so\",--pop-state")
  # An -L in LDFLAGS may lead Clang to LLVM's libomptarget all the same. Gangway's then comes before
  # it, and gets the calls. Under GCC it would take those that are meant for libgomp.
  foreach(linker C,Clang CXX,Clang Fortran,LLVMFlang)
    set_property(TARGET Gangway::offload APPEND PROPERTY INTERFACE_LINK_LIBRARIES
      "$<$<LINK_LANG_AND_ID:${linker}>:${plugins}/libgangway-omptarget.so>")
  endforeach()
endfunction()
