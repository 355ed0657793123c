! Prints the seconds in which every image makes a mixture of short coarray accesses to the next.
program coarrays
  use, intrinsic :: iso_fortran_env, only: atomic_int_kind, int64, lock_type, real64
  implicit none
  type ragged
    integer, allocatable :: values(:)
  end type
  integer, parameter :: side = 100, steps = 400
  real(real64), allocatable :: grid(:, :)[:]
  type(ragged) :: list[*]
  type(lock_type) :: guard[*]
  integer(atomic_int_kind) :: counter[*]
  integer :: one[*], total[*], right, step, i, seen
  integer(int64) :: start, finish, rate

  right = modulo(this_image(), num_images()) + 1
  allocate (grid(side, side)[*], list%values(side))
  grid = 0
  list%values = 1
  one = 1
  total = 0
  seen = 0
  call atomic_define(counter, 0)
  sync all

  call system_clock(start)
  do step = 1, steps
    grid(2:, 2) = step
    grid(2, 2:) = step
    grid(2:, 1)[right] = grid(2:, 2)
    grid(1, 2:)[right] = grid(2, 2:)
    do i = 1, 10
      seen = seen + one[right] + list[right]%values(i)
      call atomic_add(counter[right], 1)
    end do
    lock (guard[1])
    total[1] = total[1] + 1
    unlock (guard[1])
    sync all
  end do
  call system_clock(finish, rate)

  if (nint(grid(side, 1) + grid(1, side)) /= 2 * steps .or. seen /= 20 * steps .or. &
      counter /= 10 * steps .or. total[1] /= steps * num_images()) error stop 'wrong answers'
  sync all
  if (this_image() == 1) print '(a, f10.4)', 'seconds', real(finish - start) / real(rate)
end program
