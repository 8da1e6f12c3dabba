! An allocatable array keeps its bounds on the device, and is updated in part.
! RUN: %compile
! RUN: %run -- %t

include 'check.f90'

program allocatable
  use check
  implicit none
  integer, allocatable :: values(:)
  integer :: bounds(2), i

  allocate (values(5:24), source=1)
  !$omp target enter data map(to: values)
  !$omp target map(from: bounds)
  call require_device()
  bounds(1) = lbound(values, 1)
  bounds(2) = ubound(values, 1)
  do i = bounds(1), bounds(2)
    values(i) = values(i) + i
  end do
  !$omp end target
  !$omp target update from(values(10:12))
  call expect(all(bounds == [5, 24]), 'bounds')
  call expect(all(values(9:13) == [1, 11, 12, 13, 1]), 'updated part')
  !$omp target exit data map(from: values)
  call expect(all(values == [(i + 1, i = 5, 24)]), 'whole array')
end program
