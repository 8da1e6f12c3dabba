! Solves Laplace's equation on a square plate whose top edge is held at 1 and whose other edges are
! held at 0, by Jacobi's method.
!
!   gfortran -O2 examples/jacobi.f90 -o jacobi $(gangway flags gfortran cuda)
!   gangway run ./jacobi [SIZE [SWEEPS]]

program jacobi
  use, intrinsic :: iso_fortran_env, only: error_unit, real64
  use omp_lib
  implicit none

  real(real64), allocatable :: plate(:, :), next(:, :)
  real(real64) :: change, start, seconds
  integer :: n, sweeps, done
  logical :: on_host
  character(20) :: time

  if (command_argument_count() > 2) then
    write (error_unit, '(a)') 'usage: jacobi [SIZE [SWEEPS]]'
    stop 2, quiet=.true.
  end if
  n = argument(1, 'SIZE', 256, 3, 32768)
  sweeps = argument(2, 'SWEEPS', 100, 1, 1000000000)

  allocate (plate(n, n), source=0.0_real64)
  plate(:, 1) = 1
  allocate (next, source=plate)

  ! The first region also starts the device, which keeps start-up out of the time below.
  !$omp target map(from: on_host)
  on_host = omp_is_initial_device()
  !$omp end target

  !$omp target data map(tofrom: plate, next)
  start = omp_get_wtime()
  do done = 1, sweeps
    if (mod(done, 2) == 1) then
      call sweep(n, plate, next, change)
    else
      call sweep(n, next, plate, change)
    end if
  end do
  seconds = omp_get_wtime() - start
  !$omp end target data
  if (mod(sweeps, 2) == 1) plate = next

  print '(2a)', 'ran on: ', trim(merge('host  ', 'device', on_host))
  print '(a, 3(i0, a), es15.9, a, es15.9)', 'result: ', n, ' by ', n, ', ', sweeps, &
    ' sweeps, mean ', sum(plate) / n / n, ', last change ', change
  write (time, '(f20.6)') seconds
  print '(3a)', 'time: ', trim(adjustl(time)), ' s'

contains

  ! Sets each inner point of `next` to the mean of its neighbours, and finds the largest change.
  subroutine sweep(n, plate, next, change)
    integer, value :: n
    real(real64), intent(in) :: plate(n, n)
    real(real64), intent(inout) :: next(n, n)
    real(real64), intent(out) :: change
    integer :: i, j

    change = 0
    !$omp target teams distribute parallel do collapse(2) reduction(max: change) &
    !$omp   map(to: plate) map(tofrom: next)
    do j = 2, n - 1
      do i = 2, n - 1
        next(i, j) = (plate(i, j - 1) + plate(i, j + 1) + plate(i - 1, j) + plate(i + 1, j)) / 4
        change = max(change, abs(next(i, j) - plate(i, j)))
      end do
    end do
  end subroutine

  integer function argument(position, name, default, least, most)
    integer, intent(in) :: position, default, least, most
    character(*), intent(in) :: name
    character(64) :: text
    integer :: status

    argument = default
    if (command_argument_count() < position) return
    call get_command_argument(position, text, status=status)
    if (status == 0) status = verify(trim(text), '0123456789')
    if (status == 0) read (text, *, iostat=status) argument
    if (status /= 0 .or. argument < least .or. argument > most) then
      write (error_unit, '(3a, i0, a, i0, 3a)') 'jacobi: ', name, ' must be a whole number from ', &
        least, ' to ', most, ", not '", trim(text), "'"
      stop 2, quiet=.true.
    end if
  end function

end program
