find_package(Threads REQUIRED)

# The command needs these two in any case, to read the settings.
add_subdirectory(api)
add_subdirectory(engine)
if(NOT GANGWAY_SOFTWARE_DRIVERS)
  return()
endif()

# Each operation rounds once, in the mode that the device code asks for. Nothing reads the host's
# exception flags, so a loop over lanes may work out both sides of a choice.
set(interpreter_options -ffp-contract=off -frounding-math -fno-math-errno -fno-trapping-math)

add_subdirectory(check)
add_subdirectory(driver)
add_subdirectory(ptx)
add_subdirectory(amdgpu)
add_subdirectory(cuda)
add_subdirectory(hsa)
