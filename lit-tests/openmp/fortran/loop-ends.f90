! A parallel loop runs its own iterations, and none beyond them.
! Flang 19's loop runs one iteration too many.
! XFAIL: flang19
! FAILS-WITH: ERROR STOP: wrong: values
! RUN: %compile
! RUN: %run -- %t

include 'check.f90'

program loop_ends
  use check
  implicit none
  integer :: values(0:12), i

  values = 0
  !$omp target parallel do map(tofrom: values)
  do i = 1, 10
    call require_device()
    values(i) = i
  end do
  call expect(all(values == [(i, i = 0, 10), 0, 0]), 'values')
end program
