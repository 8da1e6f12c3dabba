! What the Fortran programs check with. A failed check ends the program.
module check
  use omp_lib
  implicit none

  interface
    subroutine c_abort() bind(c, name='abort')
      !$omp declare target
    end subroutine
  end interface

contains

  ! Called inside a region: aborts if the region fell back to the host.
  subroutine require_device()
    !$omp declare target
    if (omp_is_initial_device()) call c_abort()
  end subroutine

  ! For the host.
  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop 'wrong: ' // what
  end subroutine

end module
