! Character intrinsics that call the device's libgfortran.
! Debian has no Flang runtime library for GPUs, so the build fails.
! XFAIL: flang
! FAILS-WITH: (?i)undefined.*_FortranAAdjustl|be an incomplete array|unsupported dynamic alloca
! RUN: %compile
! RUN: %run -- %t

include 'check.f90'

program character_intrinsics
  use check
  implicit none
  character(12) :: word
  character(20) :: joined
  integer :: found(4)

  word = '  gangway'
  !$omp target map(to: word) map(from: joined, found)
  call require_device()
  joined = trim(adjustl(word)) // '!'
  found(1) = len_trim(word)
  found(2) = index(word, 'way')
  found(3) = scan(word, 'g', back=.true.)
  found(4) = verify(word, ' agn')
  !$omp end target
  call expect(joined == 'gangway!', 'joined')
  call expect(all(found == [9, 7, 6, 7]), 'positions')
end program
