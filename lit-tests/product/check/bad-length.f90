! A pointer whose bounds are junk, as an undefined one's are, gets a cure about the length.
! VENDORS: cuda, hsa
! REQUIRES: gcc12 && cuda || gcc14 && hsa
! RUN: %compile
! RUN: not %run -- %t 2>errors
! RUN: FileCheck %s --implicit-check-not='map less' <errors
! CHECK: asked for 64 TiB
! CHECK: cure: {{.*}}a bad length{{.*}}Fortran pointer
program main
  use iso_c_binding
  implicit none
  integer, target :: store(8)
  integer, pointer :: view(:)
  call c_f_pointer(c_loc(store), view, [2_c_size_t**44])
  !$omp target map(tofrom: view)
  view(1) = 1
  !$omp end target
end program
