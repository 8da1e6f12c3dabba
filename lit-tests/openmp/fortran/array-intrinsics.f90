! Array intrinsics that call the device's libgfortran.
! `matmul` is left out: GCC 12 declares it with a prototype that NVIDIA's linker refuses.
! Debian has no Flang runtime library for GPUs, so the build fails.
! XFAIL: flang
! FAILS-WITH: (?i)undefined.*_FortranASpread|parameter cannot be an incomplete array
! RUN: %compile
! RUN: %run -- %t

include 'check.f90'

program array_intrinsics
  use check
  implicit none
  integer :: matrix(2, 3), square(2, 2), shifted(2, 3), packed(3), places(3), rows(2)

  matrix = reshape([1, 4, 5, 2, 3, 6], [2, 3])
  !$omp target map(to: matrix) map(from: square, shifted, packed, places, rows)
  call require_device()
  square = spread(matrix(:, 2), 1, 2)
  shifted = cshift(matrix, 1, dim=2)
  packed = pack(matrix, matrix > 3)
  places = maxloc(matrix, dim=1)
  rows = product(matrix, dim=2)
  !$omp end target
  call expect(all([square] == [5, 5, 2, 2]), 'spread')
  call expect(all([shifted] == [5, 2, 3, 6, 1, 4]), 'cshift')
  call expect(all(packed == [4, 5, 6]), 'pack')
  call expect(all(places == [2, 1, 2]), 'maxloc')
  call expect(all(rows == [15, 48]), 'product')
end program
