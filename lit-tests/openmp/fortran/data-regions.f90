! Data stays on the device between regions, and moves only as the clauses say.
! RUN: %compile
! RUN: %run -- %t

include 'check.f90'

program data_regions
  use check
  implicit none
  type pair
    integer :: first, second(4)
  end type
  integer, target :: values(0:9)
  integer, pointer :: part(:)
  integer, allocatable :: grid(:, :)
  type(pair) :: both
  integer :: i, j

  values = 1
  !$omp target data map(tofrom: values)
  values = -1
  !$omp target map(alloc: values)
  call require_device()
  do i = 0, 9
    values(i) = values(i) + i
  end do
  !$omp end target
  call expect(all(values == -1), 'nothing came back early')
  !$omp target update from(values(2:3))
  call expect(all(values(1:4) == [-1, 3, 4, -1]), 'updated part')
  !$omp end target data
  call expect(all(values == [(i + 1, i = 0, 9)]), 'whole array')

  ! Each of these has a descriptor, whose address of the data must be the device's.
  part => values(4:6)
  allocate (grid(-1:1, 5:6), source=0)
  !$omp target map(tofrom: part, grid)
  call require_device()
  do j = lbound(grid, 2), ubound(grid, 2)
    do i = lbound(grid, 1), ubound(grid, 1)
      grid(i, j) = 100 * j + part(i + 2)
    end do
  end do
  part(size(part)) = 0
  !$omp end target
  call expect(all([grid] == [505, 506, 507, 605, 606, 607]), 'allocatable')
  call expect(associated(part, values(4:6)) .and. all(values(5:7) == [6, 0, 8]), 'pointer')

  both = pair(7, [1, 2, 3, 4])
  !$omp target map(to: both%first) map(tofrom: both%second)
  call require_device()
  both%second(4) = both%first * both%second(2)
  both%first = 0
  !$omp end target
  call expect(both%first == 7 .and. all(both%second == [1, 2, 3, 14]), 'components')
end program
