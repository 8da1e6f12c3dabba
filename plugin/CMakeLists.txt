add_subdirectory(status)
