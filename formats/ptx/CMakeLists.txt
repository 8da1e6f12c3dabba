gangway_folder(USES formats SOURCES lexer.cpp scan.cpp)
