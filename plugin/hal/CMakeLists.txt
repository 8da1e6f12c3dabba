gangway_folder(USES plugin/os)

add_subdirectory(cuda)
add_subdirectory(hsa)
add_subdirectory(host)
