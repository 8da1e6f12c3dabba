gangway_folder(USES formats SOURCES reader.cpp section_list.cpp)
