! Adds up one array from each of the machine's NVIDIA GPUs with NCCL. OpenMP maps, fills and checks
! the arrays.
!
!   gfortran -O2 $PREFIX/include/gangway/gangway.f90 examples/nccl.f90 -o nccl \
!     $(gangway flags gfortran cuda) $(pkg-config --libs gangway) -L $CUDA_HOME/lib64/stubs -lnccl -lcuda
!   gangway run ./nccl

module vendor_calls
  use, intrinsic :: iso_c_binding
  implicit none

  ! From nccl.h and cuda.h.
  integer(c_int), parameter :: nccl_float64 = 8, nccl_sum = 0
  integer(c_int), parameter :: pointer_context = 1, pointer_device_ordinal = 9

  interface
    integer(c_int) function ncclCommInitAll(communicators, count, gpus) bind(c, name='ncclCommInitAll')
      import
      type(c_ptr), intent(out) :: communicators(*)
      integer(c_int), value :: count
      integer(c_int), intent(in) :: gpus(*)
    end function

    integer(c_int) function ncclAllReduce(from, to, count, kind, operation, communicator, stream) &
      bind(c, name='ncclAllReduce')
      import
      type(c_ptr), value :: from, to, communicator, stream
      integer(c_size_t), value :: count
      integer(c_int), value :: kind, operation
    end function

    integer(c_int) function ncclGroupStart() bind(c, name='ncclGroupStart')
      import
    end function

    integer(c_int) function ncclGroupEnd() bind(c, name='ncclGroupEnd')
      import
    end function

    integer(c_int) function ncclCommDestroy(communicator) bind(c, name='ncclCommDestroy')
      import
      type(c_ptr), value :: communicator
    end function

    integer(c_int) function cuPointerGetAttribute(answer, attribute, address) &
      bind(c, name='cuPointerGetAttribute')
      import
      type(c_ptr), value :: answer, address
      integer(c_int), value :: attribute
    end function

    integer(c_int) function cuCtxSetCurrent(context) bind(c, name='cuCtxSetCurrent')
      import
      type(c_ptr), value :: context
    end function

    integer(c_int) function cuCtxSynchronize() bind(c, name='cuCtxSynchronize')
      import
    end function
  end interface
end module

program all_reduce
  use, intrinsic :: iso_fortran_env, only: output_unit
  use gangway
  use omp_lib
  use vendor_calls
  implicit none

  integer, parameter :: length = 100000
  real(c_double), target, save :: values(length)
  type(c_ptr), allocatable, target :: addresses(:), contexts(:), communicators(:)
  integer(c_int), allocatable, target :: gpus(:)
  integer :: devices, device, at, wrong

  devices = omp_get_num_devices()
  if (devices == 0) error stop 'nccl: there is no GPU'
  allocate (addresses(devices), contexts(devices), communicators(devices), gpus(devices))

  do device = 1, devices
    !$omp target enter data map(alloc: values) device(device - 1)
    !$omp target teams distribute parallel do device(device - 1)
    do at = 1, length
      values(at) = device * at
    end do
    !$omp target data use_device_addr(values) device(device - 1)
    addresses(device) = c_loc(values)
    !$omp end target data
    ! OpenMP's device numbers are not the driver's where a GPU has been left out.
    call check(gangway_cuda, 'cuPointerGetAttribute', &
               cuPointerGetAttribute(c_loc(gpus(device)), pointer_device_ordinal, addresses(device)))
    call check(gangway_cuda, 'cuPointerGetAttribute', &
               cuPointerGetAttribute(c_loc(contexts(device)), pointer_context, addresses(device)))
  end do
  print '(a,*(1x,i0))', 'filled an array on GPU', gpus
  flush (output_unit)

  call check(gangway_nccl, 'ncclCommInitAll', ncclCommInitAll(communicators, devices, gpus))
  call check(gangway_nccl, 'ncclGroupStart', ncclGroupStart())
  do device = 1, devices
    call check(gangway_nccl, 'ncclAllReduce', &
               ncclAllReduce(addresses(device), addresses(device), int(length, c_size_t), &
                             nccl_float64, nccl_sum, communicators(device), c_null_ptr))
  end do
  call check(gangway_nccl, 'ncclGroupEnd', ncclGroupEnd())

  ! OpenMP knows nothing of NCCL's kernels, so they must have ended before the next construct.
  do device = 1, devices
    call check(gangway_cuda, 'cuCtxSetCurrent', cuCtxSetCurrent(contexts(device)))
    call check(gangway_cuda, 'cuCtxSynchronize', cuCtxSynchronize())
  end do

  wrong = 0
  do device = 1, devices
    !$omp target teams distribute parallel do reduction(+: wrong) device(device - 1)
    do at = 1, length
      if (values(at) /= devices * (devices + 1) / 2 * at) wrong = wrong + 1
    end do
    !$omp target exit data map(delete: values) device(device - 1)
    call check(gangway_nccl, 'ncclCommDestroy', ncclCommDestroy(communicators(device)))
  end do
  print '(a,i0,a,i0,a)', 'result: ', devices, ' GPUs, ', wrong, ' wrong sums'
  if (wrong /= 0) error stop 1

contains

  ! gangway_check ends the program on an error. This one has no other way to do the work.
  subroutine check(vendor, what, code)
    integer, intent(in) :: vendor
    character(*), intent(in) :: what
    integer(c_int), intent(in) :: code

    if (gangway_check(vendor, code, what) /= gangway_proceed) error stop 'nccl: ' // what // ' did not run'
  end subroutine
end program
