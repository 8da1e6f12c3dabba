! Gangway's public interface for Fortran; gangway.h describes each procedure. Compile this file with
! the program, since a .mod file suits only one compiler version, and link with -lgangway.
module gangway
  use, intrinsic :: iso_c_binding, only: c_char, c_f_pointer, c_int, c_null_char, c_ptr, c_size_t
  implicit none
  private

  integer, parameter, public :: gangway_cuda = 0, gangway_hsa = 1, gangway_nvrtc = 2, &
                                gangway_nccl = 3
  integer, parameter, public :: gangway_proceed = 0, gangway_poll = 1, gangway_fallback = 2

  public :: gangway_code_name, gangway_code_text, gangway_code_cure
  public :: gangway_check, gangway_fallback_reason, gangway_trim

  interface
    pure type(c_ptr) function c_name(vendor, code) bind(c, name='gangway_code_name')
      import :: c_int, c_ptr
      integer(c_int), value :: vendor, code
    end function

    pure type(c_ptr) function c_text(vendor, code) bind(c, name='gangway_code_text')
      import :: c_int, c_ptr
      integer(c_int), value :: vendor, code
    end function

    pure type(c_ptr) function c_cure(vendor, code) bind(c, name='gangway_code_cure')
      import :: c_int, c_ptr
      integer(c_int), value :: vendor, code
    end function

    pure type(c_ptr) function c_reason() bind(c, name='gangway_fallback_reason')
      import :: c_ptr
    end function

    integer(c_int) function c_check(vendor, code, what) bind(c, name='gangway_check')
      import :: c_char, c_int
      integer(c_int), value :: vendor, code
      character(kind=c_char), intent(in) :: what(*)
    end function

    subroutine gangway_trim() bind(c, name='gangway_trim')
    end subroutine

    pure integer(c_size_t) function c_length(string) bind(c, name='strlen')
      import :: c_ptr, c_size_t
      type(c_ptr), value :: string
    end function
  end interface

contains

  ! The results have computed lengths, not deferred ones: gfortran keeps a deferred length in a
  ! static variable of the caller's, which threads would share.

  function gangway_code_name(vendor, code) result(string)
    integer(c_int), intent(in) :: vendor, code
    character(len=c_length(c_name(vendor, code))) :: string
    call copy(c_name(vendor, code), string)
  end function

  function gangway_code_text(vendor, code) result(string)
    integer(c_int), intent(in) :: vendor, code
    character(len=c_length(c_text(vendor, code))) :: string
    call copy(c_text(vendor, code), string)
  end function

  function gangway_code_cure(vendor, code) result(string)
    integer(c_int), intent(in) :: vendor, code
    character(len=c_length(c_cure(vendor, code))) :: string
    call copy(c_cure(vendor, code), string)
  end function

  function gangway_fallback_reason() result(string)
    character(len=:), allocatable :: string
    type(c_ptr) :: reason
    ! Deferred all the same: caller and callee would each compute the length, and it can change.
    reason = c_reason()
    allocate (character(len=c_length(reason)) :: string)
    call copy(reason, string)
  end function

  integer(c_int) function gangway_check(vendor, code, what)
    integer(c_int), intent(in) :: vendor, code
    character(len=*), intent(in) :: what
    gangway_check = c_check(vendor, code, trim(what)//c_null_char)
  end function

  subroutine copy(from, to)
    type(c_ptr), intent(in) :: from
    character(len=*), intent(out) :: to
    character(kind=c_char), pointer :: letters(:)
    integer :: i
    call c_f_pointer(from, letters, [len(to)])
    do i = 1, len(to)
      to(i:i) = letters(i)
    end do
  end subroutine

end module
