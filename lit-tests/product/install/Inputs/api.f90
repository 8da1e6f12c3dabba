! Uses the API, and runs a region on the device.
program api
  use gangway
  use omp_lib
  implicit none
  logical :: on_host

  !$omp target map(from: on_host)
  on_host = omp_is_initial_device()
  !$omp end target
  if (on_host) error stop 'ran on the host'
  print '(a)', gangway_code_name(gangway_cuda, 100)
end program
