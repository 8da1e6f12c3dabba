! Module variables, derived types and elemental functions on the device.
! Flang 19 calls its runtime library for an array assignment, and Debian has none for GPUs.
! XFAIL: flang19
! FAILS-WITH: undefined symbol: _FortranAAssign|parameter cannot be an incomplete array
! RUN: %compile
! RUN: %run -- %t

include 'check.f90'

module particles
  implicit none
  type particle
    real(8) :: position(2), mass
  end type
  real(8) :: gravity = 10
  !$omp declare target(gravity)

contains

  impure elemental real(8) function energy(body)
    !$omp declare target
    type(particle), intent(in) :: body
    energy = body%mass * gravity * body%position(2)
  end function

end module

program module_data
  use check
  use particles
  implicit none
  type(particle) :: bodies(3)
  real(8) :: energies(3)
  integer :: i, turn

  bodies = [(particle([0, i], 2 * i), i = 1, 3)]
  gravity = 4
  do turn = 1, 2
    !$omp target map(to: bodies) map(from: energies)
    call require_device()
    energies = energy(bodies)
    !$omp end target
    call expect(all(energies == [2, 8, 18] * merge(10, 4, turn == 1)), 'energies')
    !$omp target update to(gravity)
  end do
end program
