"""One-sided calls through mpi4py. It prints "right answers" on rank 0, or aborts."""

from array import array
from concurrent.futures import ThreadPoolExecutor

from mpi4py import MPI

WORLD = MPI.COMM_WORLD
RANK, RANKS = WORLD.Get_rank(), WORLD.Get_size()
LEFT, RIGHT = (RANK - 1) % RANKS, (RANK + 1) % RANKS


def check(actual: object, expected: object) -> None:
    if actual != expected:
        raise AssertionError(f"on rank {RANK}, {actual!r} is not {expected!r}")


def fence_with_a_derived_type() -> None:
    memory = array("d", [0] * 6)
    win = MPI.Win.Create(memory, memory.itemsize, comm=WORLD)
    check("farside_version" in win.Get_info(), True)
    check(win.attrs, (MPI.Get_address(memory), 48, 8))
    check(win.flavor, MPI.WIN_FLAVOR_CREATE)
    check(MPI.Win.f2py(win.py2f()), win)
    check(win.Get_group().Get_size(), RANKS)

    every_other = MPI.DOUBLE.Create_vector(3, 1, 2).Commit()
    source = array("d", [RANK, 1, 2])
    win.Fence()
    win.Put(source, RIGHT, (1, 1, every_other))
    every_other.Free()
    win.Fence()
    check(memory.tolist(), [0, LEFT, 0, 1, 0, 2])
    win.Free()


def requests_from_threads() -> None:
    win = MPI.Win.Allocate(8, 8, comm=WORLD)
    win.Lock_all()

    def take_ticket(_: int) -> int:
        one, old = array("q", [1]), array("q", [-1])
        win.Rget_accumulate(one, old, 0).Wait()
        return old[0]

    with ThreadPoolExecutor(4) as pool:
        tickets = list(pool.map(take_ticket, range(50)))
    win.Unlock_all()
    check(sorted(sum(WORLD.allgather(tickets), [])), list(range(50 * RANKS)))
    win.Free()


def dynamic_window_and_errors() -> None:
    win = MPI.Win.Create_dynamic(comm=WORLD)
    memory = MPI.Alloc_mem(4)
    memory[:] = bytes([RANK] * 4)
    win.Attach(memory)
    addresses = WORLD.allgather(MPI.Get_address(memory))

    got = bytearray(4)
    error_class = MPI.SUCCESS
    try:
        win.Get(got, RIGHT, (addresses[RIGHT], 4, MPI.BYTE))
    except MPI.Exception as error:
        error_class = error.Get_error_class()
    check(error_class, MPI.ERR_RMA_SYNC)

    win.Lock(RIGHT, MPI.LOCK_SHARED)
    win.Get(got, RIGHT, (addresses[RIGHT], 4, MPI.BYTE))
    win.Unlock(RIGHT)
    check(got, bytes([RIGHT] * 4))
    WORLD.Barrier()
    win.Detach(memory)
    win.Free()
    MPI.Free_mem(memory)


check(MPI.Query_thread(), MPI.THREAD_MULTIPLE)
fence_with_a_derived_type()
requests_from_threads()
dynamic_window_and_errors()
WORLD.Barrier()
if RANK == 0:
    print("right answers")
