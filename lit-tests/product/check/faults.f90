! Each kind of report that Fortran allows, from a faulty region, and silence from its corrected twin.
! VENDORS: cuda, hsa
! GCC 12 neither attaches a pointer component nor compiles this recursion for NVIDIA.
! UNSUPPORTED: gcc12
! COMPILERS: gcc
! RUN: %compile -g
! RUN: %run --check -- %t 2>errors && not grep -vE '^gangway: check: [1-9][0-9]* regions? checked$' errors && test -s errors
! RUN: for fault in never-mapped overrun unmapped unwritten misaligned deep deadlock; do \
! RUN:   ! GANGWAY_SIM_STUCK_SECONDS=1 timeout 100 %run --check -- %t $fault >output 2>&1 && \
! RUN:   FileCheck %s --check-prefix=$fault --implicit-check-not='check: a' <output || exit 1; \
! RUN: done

include 'check.f90'

module faults
  use check
  use iso_c_binding
  implicit none
  integer, parameter :: length = 1000
  type field
    integer, pointer :: values(:)
  end type
contains
  ! never-mapped: check: an access through a pointer that was never mapped
  ! never-mapped-NEXT: region: faults::never_mapped ({{region|line}}
  ! never-mapped-NEXT: by: team 0, thread {{[0-9]+}}
  ! never-mapped-NEXT: what: write of 4 bytes at 0x
  ! never-mapped-NEXT: nearest: no mapping
  ! never-mapped-NEXT: where: {{.*}}faults.{{.*}}:[[@LINE+10]]
  ! never-mapped: cure: map what the pointer points to
  subroutine never_mapped(is_fixed)
    logical, value :: is_fixed
    type(field) :: grid
    allocate (grid%values(length), source=0)
    !$omp target enter data map(to: grid)
    !$omp target enter data map(to: grid%values) if(is_fixed)
    !$omp target
    call require_device()
    grid%values(3) = 1
    !$omp end target
    !$omp target exit data map(from: grid%values) if(is_fixed)
    !$omp target exit data map(delete: grid)
    call expect(grid%values(3) == 1, 'never_mapped')
  end subroutine

  ! overrun: check: an access outside mapped data
  ! overrun-NEXT: region: faults::overrun ({{region|line}}
  ! overrun-NEXT: by: team {{[01]}}, thread {{[0-9]+}}
  ! overrun-NEXT: what: write of 4 bytes at 0x
  ! overrun-NEXT: nearest: {{.*}}3.906 KiB at {{.*}} just past its end
  ! overrun-NEXT: where: {{.*}}faults.{{.*}}:[[@LINE+9]]
  ! overrun: cure: check the loop's bounds
  subroutine overrun(is_fixed, values)
    logical, value :: is_fixed
    integer :: values(*), last, i
    last = merge(length, length + 1, is_fixed)
    !$omp target data map(values(1:length))
    !$omp target teams distribute parallel do num_teams(2) map(alloc: values(1:length))
    do i = 1, last
      values(i) = 2
    end do
    !$omp end target data
    call expect(values(length) == 2, 'overrun')
  end subroutine

  ! unmapped: check: a use of data after it was unmapped
  ! unmapped-NEXT: region: faults::unmapped_again ({{region|line}}
  ! unmapped-NEXT: by: team 0, thread {{[0-9]+}}
  ! unmapped-NEXT: what: write of 4 bytes at 0x
  ! unmapped-NEXT: nearest: {{.*}}3.906 KiB at {{.*}} at offset 16
  ! unmapped-NEXT: where: {{.*}}faults.{{.*}}:[[@LINE+15]]
  ! unmapped: cure: keep it mapped
  subroutine unmapped_again(is_fixed, values)
    logical, value :: is_fixed
    integer, target :: values(length)
    type(c_ptr) :: on_device
    !$omp target enter data map(to: values)
    !$omp target data use_device_addr(values)
    on_device = c_loc(values)
    !$omp end target data
    !$omp target exit data map(from: values) if(.not. is_fixed)
    !$omp target map(to: on_device)
    block
      integer, pointer :: alias(:)
      call c_f_pointer(on_device, alias, [length])
      alias(5) = 3
    end block
    !$omp end target
    !$omp target exit data map(from: values)
    call expect(values(5) == 3, 'unmapped_again')
  end subroutine

  ! unwritten: check: a read of device memory that nothing has written
  ! unwritten-NEXT: region: faults::unwritten ({{region|line}}
  ! unwritten-NEXT: by: team {{[01]}}, thread {{[0-9]+}}
  ! unwritten-NEXT: what: read of 4 bytes at 0x
  ! unwritten-NEXT: nearest: {{.*}}KiB at 0x
  ! unwritten-NEXT: where: {{.*}}faults.{{.*}}:[[@LINE+12]]
  ! unwritten: cure: map it with `to`
  ! unwritten-DAG: check: {{[0-9]+}} times in all: a read
  ! unwritten-DAG: went on
  subroutine unwritten(is_fixed, values)
    logical, value :: is_fixed
    integer :: values(length), i
    values = 3
    !$omp target data map(from: values)
    !$omp target update to(values) if(is_fixed)
    !$omp target teams distribute parallel do num_teams(2)
    do i = 1, length
      values(i) = values(i) + 1
    end do
    !$omp end target data
    print '(a)', 'went on'
    call expect(values(7) == 4 .or. .not. is_fixed, 'unwritten')
  end subroutine

  ! misaligned: check: a misaligned access
  ! misaligned-NEXT: region: faults::misaligned ({{region|line}}
  ! misaligned-NEXT: by: team 0, thread {{[0-9]+}}
  ! misaligned-NEXT: what: {{read|write}} of 4 bytes at 0x{{[0-9a-f]*9}},
  ! misaligned: where: {{.*}}faults.{{.*}}:{{[0-9]+}}
  ! misaligned: cure: look for a pointer cast
  subroutine misaligned(is_fixed)
    logical, value :: is_fixed
    integer(c_int8_t), target :: bytes(length)
    integer :: first
    bytes = 0
    first = merge(9, 10, is_fixed)
    !$omp target map(bytes)
    block
      integer, pointer :: counter
      call c_f_pointer(c_loc(bytes(first)), counter)
      !$omp atomic
      counter = counter + 1
    end block
    !$omp end target
    call expect(bytes(first) == 1, 'misaligned')
  end subroutine

  recursive integer function descend(depth) result(reached)
    !$omp declare target
    integer, value :: depth
    integer, volatile :: frame(0:15)
    frame(mod(depth, 16)) = 1
    reached = 0
    if (depth > 0) reached = descend(depth - 1)
    if (depth > 0) reached = reached + frame(mod(depth, 16))
  end function

  ! deep: check: a device stack overflow
  ! deep-NEXT: region: faults::deep ({{region|line}}
  ! deep-NEXT: by: team 0, thread {{[0-9]+}}
  ! deep-NEXT: what: {{.*(stack|scratch)}}
  ! deep-NEXT: where: {{.*}}faults.{{.*}}:{{[0-9]+}}
  ! deep: cure: limit the recursion
  subroutine deep(is_fixed)
    logical, value :: is_fixed
    integer :: depth, reached
    depth = merge(2, 100000, is_fixed)
    !$omp target map(from: reached)
    reached = descend(depth)
    !$omp end target
    call expect(reached == depth, 'deep')
  end subroutine

  ! deadlock: check: a deadlock
  ! deadlock-NEXT: region: faults::deadlock ({{region|line}}
  ! deadlock: spins in {{.*}}faults.{{.*}}:{{[0-9]+}}
  ! deadlock: cure: look for a barrier
  subroutine deadlock(is_fixed)
    logical, value :: is_fixed
    integer :: ready, seen
    ready = merge(1, 0, is_fixed)
    seen = 0
    !$omp target map(ready, seen)
    do while (seen == 0)
      !$omp atomic read
      seen = ready
    end do
    !$omp end target
    call expect(seen == 1, 'deadlock')
  end subroutine
end module

program main
  use faults
  implicit none
  character(20) :: name
  integer :: values(length + 1) = 0
  logical :: is_fixed
  call get_command_argument(1, name)
  is_fixed = name == ''
  if (is_fixed .or. name == 'never-mapped') call never_mapped(is_fixed)
  if (is_fixed .or. name == 'overrun') call overrun(is_fixed, values)
  if (is_fixed .or. name == 'unmapped') call unmapped_again(is_fixed, values)
  if (is_fixed .or. name == 'unwritten') call unwritten(is_fixed, values)
  if (is_fixed .or. name == 'misaligned') call misaligned(is_fixed)
  if (is_fixed .or. name == 'deep') call deep(is_fixed)
  if (is_fixed .or. name == 'deadlock') call deadlock(is_fixed)
end program
