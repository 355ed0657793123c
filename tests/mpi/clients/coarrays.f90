! Coarrays, for OpenCoarrays. It prints "right answers" on image 1, or stops with an error.
program coarrays
  use, intrinsic :: iso_fortran_env, only: atomic_int_kind, event_type, lock_type
  implicit none
  type ragged
    integer, allocatable :: values(:)
  end type
  integer, parameter :: rounds = 20
  real, allocatable :: grid(:, :)[:]
  type(ragged) :: list[*]
  integer :: total[*], me, images, left, right, i
  integer(atomic_int_kind) :: counter[*], seen
  type(lock_type) :: guard[*]
  type(event_type) :: ready[*]

  me = this_image()
  images = num_images()
  left = modulo(me - 2, images) + 1
  right = modulo(me, images) + 1

  allocate (grid(8, 8)[*])
  allocate (list%values(me))
  grid = 0
  list%values = [(100 * me + i, i = 1, me)]
  total = 0
  call atomic_define(counter, 0)
  sync all

  grid(3, :)[right] = [(real(10 * me + i), i = 1, 8)]
  event post (ready[right])
  event wait (ready)
  if (any(nint(grid(3, :)) /= [(10 * left + i, i = 1, 8)])) error stop 'strided put'
  if (count(grid > 0) /= 8) error stop 'gaps of the strided put'
  if (list[right]%values(right) /= 101 * right) error stop 'allocatable component'

  do i = 1, rounds
    call atomic_add(counter[1], 1)
    lock (guard[1])
    total[1] = total[1] + me
    unlock (guard[1])
  end do
  sync all

  call atomic_ref(seen, counter[1])
  if (seen /= rounds * images) error stop 'atomic counter'
  if (total[1] /= rounds * images * (images + 1) / 2) error stop 'locked sum'
  sync all
  if (me == 1) print '(a)', 'right answers'
end program
