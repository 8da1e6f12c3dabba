! Real and complex intrinsics, against values known in closed form.
! Flang can't compile a function with a complex result for a GPU.
! XFAIL: flang
! FAILS-WITH: not yet implemented: handle complex return types
! RUN: %compile
! RUN: %run -- %t

include 'check.f90'

program numeric_intrinsics
  use check
  implicit none
  real(8), parameter :: pi = 3.14159265358979324d0
  real(8) :: half, results(7)
  complex(8) :: z
  integer :: power

  half = 0.5d0; power = -5; z = (0, 1)
  !$omp target map(to: half, power, z) map(from: results)
  call require_device()
  results(1) = asin(half)
  results(2) = gamma(half)**2
  results(3) = half**power
  results(4) = modulo(-7 * half, 2d0)
  results(5) = real(exp(z * pi))
  results(6) = aimag(z**power)
  results(7) = nint(power * half)
  !$omp end target
  call expect(all(abs(results - [pi / 6, pi, 32d0, 0.5d0, -1d0, -1d0, -3d0]) < 1d-13), 'results')
end program
