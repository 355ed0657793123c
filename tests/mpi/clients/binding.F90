! One-sided calls through a Fortran binding: mpi_f08 with -DUSE_F08, mpi with -DUSE_MODULE, or else
! mpif.h. It prints "right answers" on rank 0, or stops with an error.
#ifdef USE_F08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif

program binding
  use, intrinsic :: iso_c_binding, only: c_f_pointer, c_loc, c_ptr
#if defined(USE_F08)
  use mpi_f08
#elif defined(USE_MODULE)
  use mpi
#endif
  implicit none
#if !defined(USE_F08) && !defined(USE_MODULE)
  include 'mpif.h'
#endif
  integer, parameter :: ak = MPI_ADDRESS_KIND, quad = selected_real_kind(30)
  integer :: rank, ranks, left, right, e

  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, e)
  left = modulo(rank - 1, ranks)
  right = modulo(rank + 1, ranks)

  call fence_with_a_derived_type()
  call attribute_ends_with_its_window()
  call requests_and_atomics()
  call fortran_types()

  call MPI_Barrier(MPI_COMM_WORLD, e)
  if (rank == 0) print '(a)', 'right answers'
  call MPI_Finalize(e)

contains

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop what
  end subroutine

  integer(ak) function attribute(win, keyval) result(value)
    HANDLE(MPI_Win), intent(in) :: win
    integer, intent(in) :: keyval
    logical :: found
    call MPI_Win_get_attr(win, keyval, value, found, e)
    call check(found, 'an attribute is missing')
  end function

  ! Puts a column into a row of the next rank's matrix.
  subroutine fence_with_a_derived_type()
    double precision, asynchronous, target :: matrix(4, 4), column(4)
    HANDLE(MPI_Win) :: win
    HANDLE(MPI_Datatype) :: row
    integer :: keyval, i

    matrix = 0
    column = [(10 * rank + i, i = 1, 4)]
    call MPI_Win_create(matrix, 128_ak, 8, MPI_INFO_NULL, MPI_COMM_WORLD, win, e)
    call check(attribute(win, MPI_WIN_BASE) == transfer(c_loc(matrix), 0_ak), 'base')
    call check(attribute(win, MPI_WIN_SIZE) == 128, 'size')
    call check(attribute(win, MPI_WIN_DISP_UNIT) == 8, 'unit')
    call check(attribute(win, MPI_WIN_CREATE_FLAVOR) == MPI_WIN_FLAVOR_CREATE, 'flavour')
    call check(attribute(win, MPI_WIN_MODEL) == MPI_WIN_UNIFIED, 'model')

    call MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, MPI_WIN_NULL_DELETE_FN, keyval, 0_ak, e)
    call MPI_Win_set_attr(win, keyval, 1234_ak, e)
    call check(attribute(win, keyval) == 1234, 'own attribute')
    call MPI_Win_delete_attr(win, keyval, e)
    call MPI_Win_free_keyval(keyval, e)

    call MPI_Type_vector(4, 1, 4, MPI_DOUBLE_PRECISION, row, e)
    call MPI_Type_commit(row, e)
    call MPI_Win_fence(0, win, e)
    call MPI_Put(column, 4, MPI_DOUBLE_PRECISION, right, 1_ak, 1, row, win, e)
    call MPI_Type_free(row, e)
    call MPI_Win_fence(0, win, e)
    call check(all(nint(matrix(2, :)) == [(10 * left + i, i = 1, 4)]), 'row')
    call check(all(nint(matrix([1, 3, 4], :)) == 0), 'other rows')

    call MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN, e)
    call MPI_Win_complete(win, e)
    call check(e == MPI_ERR_RMA_SYNC, 'error class')
    call MPI_Win_free(win, e)
  end subroutine

  ! The second window may get the first one's handle, but not its attribute.
  subroutine attribute_ends_with_its_window()
    integer, target :: word
    HANDLE(MPI_Win) :: win
    integer :: keyval, i
    integer(ak) :: value
    logical :: found

    call MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, MPI_WIN_NULL_DELETE_FN, keyval, 0_ak, e)
    do i = 1, 2
      call MPI_Win_create(word, 4_ak, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win, e)
      call MPI_Win_get_attr(win, keyval, value, found, e)
      call check(.not. found, 'an attribute of a freed window')
      call MPI_Win_set_attr(win, keyval, 5_ak, e)
      call MPI_Win_free(win, e)
    end do
    call MPI_Win_free_keyval(keyval, e)
  end subroutine

  subroutine requests_and_atomics()
    integer, pointer, asynchronous :: words(:)
    integer, asynchronous :: one(1), old(1), got(1), received(1)
    HANDLE(MPI_Win) :: win
    HANDLE(MPI_Request) :: requests(3)
    type(c_ptr) :: base

    call MPI_Win_allocate(8_ak, 4, MPI_INFO_NULL, MPI_COMM_WORLD, base, win, e)
    call c_f_pointer(base, words, [2])
    call MPI_Win_lock_all(0, win, e)
    words = [0, 100 + rank]
    call MPI_Win_sync(win, e)
    call MPI_Barrier(MPI_COMM_WORLD, e)

    one = 1
    call MPI_Rget(got, 1, MPI_INTEGER, right, 1_ak, 1, MPI_INTEGER, win, requests(1), e)
    call MPI_Irecv(received, 1, MPI_INTEGER, left, 0, MPI_COMM_WORLD, requests(2), e)
    call MPI_Isend(one, 1, MPI_INTEGER, right, 0, MPI_COMM_WORLD, requests(3), e)
    call MPI_Waitall(3, requests, MPI_STATUSES_IGNORE, e)
    call check(got(1) == 100 + right .and. received(1) == 1, 'requests')

    call MPI_Fetch_and_op(one, old, MPI_INTEGER, 0, 0_ak, MPI_SUM, win, e)
    call MPI_Win_flush(0, win, e)
    call check(old(1) >= 0 .and. old(1) < ranks, 'fetched value')
    call MPI_Barrier(MPI_COMM_WORLD, e)
    call MPI_Win_sync(win, e)
    call check(words(1) == merge(ranks, 0, rank == 0), 'counter')
    call MPI_Win_unlock_all(win, e)
    call MPI_Win_free(win, e)
  end subroutine

  subroutine fortran_types()
    type fields
      sequence
      real(quad) :: wide(1)
      complex(kind(0d0)) :: z(1)
      real(kind(0d0)) :: by_precision(1)
      logical :: flag(1)
    end type
    type(fields), asynchronous :: mine, theirs
    HANDLE(MPI_Win) :: win
    HANDLE(MPI_Datatype) :: precise

    ! Only binary128 can hold the sum of `wide`.
    mine = fields(1, (1d0, 2d0), 1.5d0, .true.)
    theirs = fields(2.0_quad**(-100), (3d0, -1d0), 2d0, .true.)
    call MPI_Type_create_f90_real(15, MPI_UNDEFINED, precise, e)
    call MPI_Win_create(mine%wide, 44_ak, 1, MPI_INFO_NULL, MPI_COMM_WORLD, win, e)
    call MPI_Win_fence(0, win, e)
    call MPI_Accumulate(theirs%wide, 1, MPI_REAL16, right, 0_ak, 1, MPI_REAL16, MPI_SUM, win, e)
    call MPI_Accumulate(theirs%z, 1, MPI_DOUBLE_COMPLEX, right, 16_ak, 1, MPI_DOUBLE_COMPLEX, &
                        MPI_PROD, win, e)
    call MPI_Accumulate(theirs%by_precision, 1, precise, right, 32_ak, 1, precise, MPI_PROD, win, e)
    call MPI_Accumulate(theirs%flag, 1, MPI_LOGICAL, right, 40_ak, 1, MPI_LOGICAL, MPI_LXOR, win, e)
    call MPI_Win_fence(0, win, e)
    call check(mine%wide(1) - 1 == theirs%wide(1), 'real*16')
    call check(mine%z(1) == (5d0, 5d0), 'double complex')
    call check(mine%by_precision(1) == 3, 'real by precision')
    call check(.not. mine%flag(1), 'logical')
    call MPI_Win_free(win, e)
  end subroutine

end program
