! What Fortran has written before a fatal error reaches its files, with one host thread and with two.
! VENDORS: cuda, hsa
! RUN: %compile
! RUN: for threads in 1 2; do \
! RUN:   rm -f results; OMP_NUM_THREADS=$threads timeout 60 not %run -- %t >output 2>errors && \
! RUN:   grep -x 'to the terminal' output && grep -x 'to a file' results && \
! RUN:   grep 'gangway: error: device 0: the target region' errors || exit 1; \
! RUN: done

program output_is_flushed
  implicit none
  integer :: unit

  open (newunit=unit, file='results')
  write (unit, '(a)') 'to a file'
  print '(a)', 'to the terminal'
  !$omp parallel
  !$omp target
  call abort()
  !$omp end target
  !$omp end parallel
end program
