gangway_folder(USES cli/environment plugin/gcc/kernel_abi SOURCES flags.cpp llvm_flags.cpp)

configure_file(keep-ptx ${PROJECT_BINARY_DIR}/lib/gangway/keep-ptx COPYONLY)
install(PROGRAMS keep-ptx DESTINATION lib/gangway)
foreach(tool ptxas nvlink)
  configure_file(line-info ${PROJECT_BINARY_DIR}/lib/gangway/line-info/bin/${tool} COPYONLY)
  install(PROGRAMS line-info DESTINATION lib/gangway/line-info/bin RENAME ${tool})
endforeach()
