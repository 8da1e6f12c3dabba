foreach(folder ir passes openmp lanes)
  add_subdirectory(${folder})
endforeach()

gangway_folder(USES plugin/optimizer/lanes SOURCES lean.cpp optimizer.cpp)
