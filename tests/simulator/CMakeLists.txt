add_subdirectory(amdgpu)
add_subdirectory(driver)
add_subdirectory(engine)
add_subdirectory(ptx)
