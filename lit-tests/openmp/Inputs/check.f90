! What the Fortran programs check with. A failed check ends the program.
module check
  use omp_lib
  implicit none

  logical :: fell_back = .false.
  !$omp declare target(fell_back)

contains

  ! Called inside a region: if that fell back to the host, the next check fails. Flang's device
  ! code has no way to stop.
  subroutine require_device()
    !$omp declare target
    if (omp_is_initial_device()) fell_back = .true.
  end subroutine

  ! For the host.
  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (fell_back) error stop 'a region ran on the host'
    if (.not. holds) error stop 'wrong: ' // what
  end subroutine

end module
