! Threads share array statements, and allocate their own work space.
! Flang's code calls functions that no device library has: `_FortranAAssign` from 19, and
! `__kmpc_copyprivate` from 21.
! XFAIL: flang
! FAILS-WITH: (?i)undefined.*(_FortranAAssign|__kmpc_copyprivate)|be an incomplete array
! RUN: %compile
! RUN: %run -- %t

include 'check.f90'

program workshare
  use check
  implicit none
  integer :: values(50), sums(6), i

  values = [(i, i = 1, 50)]
  !$omp target map(tofrom: values) map(from: sums)
  call require_device()
  !$omp parallel workshare
  values = 3 * values
  where (mod(values, 2) == 0) values = 0
  !$omp end parallel workshare
  !$omp parallel do
  do i = 1, 6
    sums(i) = sum_of_first(values, 2 * i)
  end do
  !$omp end target
  call expect(all(values == [(3 * i * mod(i, 2), i = 1, 50)]), 'values')
  call expect(all(sums == [(3 * i * i, i = 1, 6)]), 'sums')

contains

  integer function sum_of_first(list, count)
    !$omp declare target
    integer, intent(in) :: list(50), count
    integer, allocatable :: copy(:)
    allocate (copy(count))
    copy(:) = list(:count)
    sum_of_first = sum(copy)
  end function

end program
