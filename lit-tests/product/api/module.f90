! The Fortran module gives ordinary strings, of the right length, on any thread.
! RUN: %{fc} -std=f2008 -Wall -Wextra -Werror -c %{build}/include/gangway/gangway.f90
! RUN: %compile gangway.o $LINK_GANGWAY
! RUN: %run -- %t > output 2> errors; test $? = 1
! RUN: FileCheck %s --check-prefixes=CHECK,DEVICE --match-full-lines --strict-whitespace < output
! RUN: FileCheck %s --check-prefix=ERRORS < errors
! RUN: not %run --fault cuInit:STUB_LIBRARY -- %t | FileCheck %s --check-prefixes=CHECK,HOST
program strings
  use gangway
  use omp_lib
  implicit none
  character(len=40) :: padded = 'nvrtcCompileProgram'
  logical :: on_host
  integer :: i

  !      CHECK:[CUDA_ERROR_NO_DEVICE][the driver sees no GPU]
  print '(5a)', '[', gangway_code_name(gangway_cuda, 100), '][', &
    gangway_code_text(gangway_cuda, 100), ']'
  ! CHECK-NEXT:[HSA_STATUS_ERROR_OUT_OF_RESOURCES][unknown nccl code 77][]
  print '(a)', '['//gangway_code_name(gangway_hsa, int(z'1008'))//']['// &
    gangway_code_text(gangway_nccl, 77)//']['//gangway_code_cure(gangway_nccl, 0)//']'
  ! CHECK-NEXT:[read the compiler's messages with nvrtcGetProgramLog]
  print '(3a)', '[', gangway_code_cure(gangway_nvrtc, 6), ']'

  !$omp parallel do num_threads(4) schedule(static, 1)
  do i = 1, 40000
    if (mod(i, 2) == 0) then
      call expect(gangway_code_name(gangway_nccl, 0), 'ncclSuccess')
    else
      call expect(gangway_code_name(gangway_nccl, 1), 'ncclUnhandledCudaError')
    end if
  end do

  !$omp target map(from: on_host)
  on_host = omp_is_initial_device()
  !$omp end target
  call gangway_trim()
  ! DEVICE-NEXT:F[]
  ! HOST-NEXT:T[running on the host: the NVIDIA driver can't be used
  print '(l1,3a)', on_host, '[', gangway_fallback_reason(), ']'

  if (gangway_check(gangway_cuda, 0, 'cuInit') /= gangway_proceed) error stop 2
  if (gangway_check(gangway_nccl, 7, 'ncclGroupEnd') /= gangway_poll) error stop 3
  ! ERRORS: cause: nvrtcCompileProgram returned NVRTC_ERROR_COMPILATION (6)
  if (gangway_check(gangway_nvrtc, 6, padded) /= gangway_fallback) error stop 4
  ! CHECK:flushed at the end
  print '(a)', 'flushed at the end'
  ! ERRORS: cause: ncclAllReduce returned ncclRemoteError (6)
  i = gangway_check(gangway_nccl, 6, 'ncclAllReduce')
  error stop 5

contains

  subroutine expect(actual, wanted)
    character(len=*), intent(in) :: actual, wanted
    if (len(actual) /= len(wanted) .or. actual /= wanted) error stop 6
  end subroutine

end program
