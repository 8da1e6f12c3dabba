! A recursive function that other files could call.
! RUN: %compile
! RUN: %run -- %t

include 'check.f90'

module counting
  implicit none
contains
  recursive integer function choose(n, k) result(ways)
    !$omp declare target
    integer, intent(in) :: n, k
    ways = 1
    if (k > 0 .and. k < n) ways = choose(n - 1, k - 1) + choose(n - 1, k)
  end function
end module

program recursion
  use check
  use counting
  implicit none
  integer :: n, ways

  n = 5
  !$omp target map(to: n) map(from: ways)
  call require_device()
  ways = choose(n, 2)
  !$omp end target
  call expect(ways == 10, 'ways')
end program
