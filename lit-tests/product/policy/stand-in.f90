! The host stands in for a Fortran program's device; a fatal error flushes its units.
! RUN: %compile
! RUN: %expect device -- %run -- %t
! RUN: %expect host+warning -- %run --fault cuDevicePrimaryCtxRetain:46 -- %t
! RUN: %expect host+warning -- %run --fault cuLinkComplete:222 -- %t
! RUN: for fault in cuLaunchKernel:719 cuMemAlloc:2; do rm progress.txt && \
! RUN:   %expect fatal -- %run --fault $fault -- %t && \
! RUN:   grep started stdout.txt && grep started progress.txt || exit; done

module settings
  implicit none
  integer :: factor = 1
end module

program stand_in
  use omp_lib
  use settings
  implicit none
  integer, allocatable :: x(:)
  integer :: i, total, progress
  logical :: on_host

  open (newunit=progress, file='progress.txt')
  write (progress, *) 'started'
  print *, 'started'

  x = [(i, i=1, 50)]
  factor = 3
  total = 0
  on_host = .false.
  !$omp target enter data map(to: x)
  !$omp target teams distribute parallel do num_teams(2) thread_limit(2) &
  !$omp reduction(+: total) reduction(.or.: on_host)
  do i = 1, 50
    x(i) = x(i)*factor
    total = total + x(i)
    on_host = omp_is_initial_device()
  end do
  !$omp target exit data map(from: x)
  if (total /= 3825 .or. sum(x) /= 3825) print '(a)', 'wrong answer'
  print '(2a)', 'right answer: ', trim(merge('host  ', 'device', on_host))
end program
