! What the generated Fortran programs call on the host. driver.h describes the routines.
module driver
  use iso_c_binding, only: c_char, c_int, c_long, c_null_char
  use omp_lib, only: omp_get_thread_num, omp_get_num_threads, omp_get_max_threads, &
                     omp_get_team_num, omp_get_num_teams, omp_get_level, omp_in_parallel
  implicit none

  interface
    integer(c_long) function opaque(number) bind(c)
      import
      integer(c_long), value :: number
    end function

    subroutine fill(name, type, count, data) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*), type(*)
      integer(c_int), value :: count
      type(*) :: data(*)
    end subroutine

    subroutine show(name, type, count, data) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*), type(*)
      integer(c_int), value :: count
      type(*), intent(in) :: data(*)
    end subroutine
  end interface
end module
