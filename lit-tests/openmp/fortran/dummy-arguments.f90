! Assumed-shape, optional and pointer arguments in a region.
! Flang 19 calls its runtime library for an array assignment, and Debian has none for GPUs.
! XFAIL: flang19
! FAILS-WITH: undefined symbol: _FortranAAssign|parameter cannot be an incomplete array
! Flang 21 maps an absent argument as 4 bytes at a null address, which LLVM's runtime tries to copy.
! STOCK-XFAIL: flang21
! FAILS-WITH: Pointers: host = 0x0+,|Failure to notify data mapped \(nil\)
! RUN: %compile
! RUN: %run -- %t

include 'check.f90'

program dummy_arguments
  use check
  implicit none
  real, target :: matrix(4, 3)
  real, pointer :: columns(:, :)

  matrix = 1
  columns => matrix(:, 2:3)
  call scale(matrix)
  call scale(columns, 5.0)
  call expect(all(matrix(:, 1) == 2) .and. all(matrix(:, 2:) == 10), 'matrix')

contains

  subroutine scale(values, factor)
    real, intent(inout) :: values(:, :)
    real, intent(in), optional :: factor

    !$omp target map(tofrom: values) map(to: factor)
    call require_device()
    if (present(factor)) then
      values = values * factor
    else
      values = values * 2
    end if
    !$omp end target
  end subroutine

end program
