! A sum over teams and threads, twice from the same kernel.
! Flang 19 has no reductions over teams.
! XFAIL: flang19
! FAILS-WITH: not yet implemented: Unhandled clause REDUCTION
! RUN: %compile
! RUN: %run -- %t

include 'check.f90'

program team_sum
  use check
  implicit none
  integer :: i, last
  real(8) :: total

  do last = 100, 1000, 900
    total = 1
    !$omp target teams distribute parallel do reduction(+: total) map(tofrom: total)
    do i = 1, last
      call require_device()
      total = total + i
    end do
    call expect(total == 1 + last * (last + 1) / 2, 'total')
  end do
end program
