! The text for the code that the real NCCL library returns where there is no GPU.
! REQUIRES: nccl-library, machine-without-nvidia-gpu
! A sanitizer must be a program's first library, and this one would get it through Gangway's.
! UNSUPPORTED: sanitizer
! RUN: %{fc} %{build}/include/gangway/gangway.f90 %s -o %t "$NCCL_LIBRARY" $LINK_GANGWAY \
! RUN:   -Wl,-rpath,"$(dirname "$NCCL_LIBRARY")"
! RUN: NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1 %t > output 2>&1; test $? = 1
! RUN: FileCheck %s < output
! CHECK: 1 ncclUnhandledCudaError: a CUDA call inside NCCL, or a HIP call inside RCCL, failed
! CHECK: gangway: error: a call of the program's own failed
! CHECK-NEXT: cause: ncclCommInitAll returned ncclUnhandledCudaError (1)
! CHECK-NEXT: cure: set NCCL_DEBUG=WARN
program real_nccl
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: output_unit
  use gangway
  implicit none

  interface
    integer(c_int) function init_all(communicators, count, devices) bind(c, name='ncclCommInitAll')
      import :: c_int, c_ptr
      type(c_ptr), intent(out) :: communicators(*)
      integer(c_int), value :: count
      integer(c_int), intent(in) :: devices(*)
    end function
  end interface

  type(c_ptr) :: communicators(1)
  integer(c_int) :: code

  code = init_all(communicators, 1, [0])
  print '(i0,4a)', code, ' ', gangway_code_name(gangway_nccl, code), ': ', &
    gangway_code_text(gangway_nccl, code)
  flush (output_unit)
  if (gangway_check(gangway_nccl, code, 'ncclCommInitAll') /= gangway_proceed) error stop 2
end program
