gangway_folder(TYPE OBJECT USES plugin/runtime
  SOURCES api.cpp)

foreach(file gangway.h gangway.f90)
  set(source ${PROJECT_SOURCE_DIR}/include/gangway/${file})
  configure_file(${source} ${PROJECT_BINARY_DIR}/include/gangway/${file} COPYONLY)
  install(FILES ${source} DESTINATION include/gangway)
endforeach()
