! GCC queues copies of a subroutine's temporaries, which are gone by the time that the region runs.
! GCC's own plugin for NVIDIA relies on the driver having read them by then.
! VENDORS: cuda, hsa
! RUN: %compile -fno-openmp -fopenacc -O1 -fno-inline
! RUN: timeout 60 %run -- %t %if cuda %{ && timeout 60 %{run-stock} -- %t %}
program queued
  use openacc
  implicit none
  real(8), allocatable :: grid(:, :)
  integer :: round
  if (acc_get_device_type() == acc_device_host) error stop "no device"
  allocate (grid(30, 30))
  grid = 0
  !$acc data copy(grid)
  do round = 1, 4
    call step(grid, 30, 1d0)
    call overwrite_stack(round)
  end do
  !$acc wait
  if (any(grid /= 0)) error stop "it ran on the host"
  !$acc end data
  if (any(grid /= 4)) error stop "wrong values"
end program

subroutine step(grid, n, increment)
  implicit none
  integer :: n, i, j
  real(8) :: grid(n, n), increment
  !$acc parallel loop collapse(2) async
  do j = 1, n
    do i = 1, n
      grid(i, j) = grid(i, j) + increment
    end do
  end do
end subroutine

subroutine overwrite_stack(round)
  implicit none
  integer :: round
  integer, volatile :: junk(4096)
  junk = -round
end subroutine
