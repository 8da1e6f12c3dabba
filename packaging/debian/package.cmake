# The Debian package that `cpack` makes.

set(CPACK_PACKAGE_CONTACT "The Gangway project" CACHE STRING
  "The package's maintainer, as NAME <ADDRESS>")
set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_NAME gangway)
set(CPACK_PACKAGE_VENDOR "The Gangway project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/staging.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "\
A program built with GCC or Clang loads Gangway in place of its compiler's own
offload runtime, with no rebuild. For every driver error, Gangway either falls
back to the host safely or stops with the cause and the cure.

Only programs that ask for Gangway get it: those started by `gangway run` or
under its environment module, and those linked with it.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
  "gcc-offload-nvptx, gcc-offload-amdgcn, libdw1, environment-modules | lmod")
if(GANGWAY_SOFTWARE_DRIVERS)
  # The software HSA driver opens it to decode machine code. Nothing else needs it.
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libllvm19)
endif()
include(CPack)
