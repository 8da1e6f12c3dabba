! Fortran's own reduction operators, and a reduction over an array.
! Flang 19 has no reductions over teams, and Flang 21 makes invalid code of these and stops.
! XFAIL: flang
! FAILS-WITH: not yet implemented: Unhandled clause REDUCTION|does not have terminator
! RUN: %compile
! RUN: %run -- %t

include 'check.f90'

program reductions
  use check
  implicit none
  integer :: i, bits, bins(3)
  real(8) :: total, least
  logical :: every, odd

  bits = 0; bins = 0; total = 0; least = 1000; every = .true.; odd = .false.
  !$omp target teams distribute parallel do num_teams(4) reduction(+: total, bins) &
  !$omp   reduction(min: least) reduction(ior: bits) reduction(.and.: every) reduction(.neqv.: odd)
  do i = 1, 99
    call require_device()
    total = total + i / 2d0
    bins(mod(i, 3) + 1) = bins(mod(i, 3) + 1) + i
    least = min(least, abs(i - 40.25d0))
    bits = ior(bits, 2 * i)
    every = every .and. i < 100
    odd = odd .neqv. .true.
  end do
  call expect(total == 2475 .and. least == 0.25d0, 'real results')
  call expect(all(bins == [1683, 1617, 1650]), 'array')
  call expect(bits == 254 .and. every .and. odd, 'bits and logicals')
end program
