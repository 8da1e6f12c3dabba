! Collapsed loops over an array with its own lower bounds, down to simd lanes.
! Flang 19 has no `distribute parallel do`.
! XFAIL: flang19
! FAILS-WITH: not yet implemented: Composite DISTRIBUTE PARALLEL DO
! RUN: %compile
! RUN: %run -- %t

include 'check.f90'

program loops
  use check
  implicit none
  integer :: grid(-3:40, 0:6), i, j

  !$omp target teams distribute parallel do simd collapse(2) map(from: grid)
  do j = 0, 6
    do i = -3, 40
      call require_device()
      grid(i, j) = 100 * j + i
    end do
  end do
  call expect(all(grid == reshape([((100 * j + i, i = -3, 40), j = 0, 6)], shape(grid))), 'grid')
end program
