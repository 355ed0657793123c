/* A pool of windows, of every flavour, on every kind of memory, and with any hints. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "differential.h"

#define MAX_LANE_ELEMENTS 2048

static struct window pool[4];

bool is_on_pt2pt(const struct window *window)
{
    return tamed == FOR_OPENMPI && window->source != FROM_WINDOW;
}

size_t cell_offset(enum cell cell)
{
    return (size_t)cell * CELL_BYTES;
}

size_t lane_offset(const struct window *window, int origin, int lane)
{
    const int index = origin < 0 ? 0 : 1 + origin * LANES + lane;
    return cell_offset(CELLS) + (size_t)index * window->lane_bytes;
}

MPI_Aint displacement(const struct window *window, int target, size_t offset)
{
    return MPI_Aint_add(window->start[target], (MPI_Aint)offset / window->unit[target]);
}

static void obtain_memory(struct window *window, size_t lead)
{
    static const char *const names[SOURCES] = {"malloc", "MPI_Alloc_mem", "mmap"};
    struct block *block = &window->block;
    window->source = (enum source)roll(&plan, SOURCES);
    say(" from %s", names[window->source]);

    block->bytes = lead + window->bytes;
    if (window->source == FROM_MALLOC)
        block->base = allocate(block->bytes);
    else if (window->source == FROM_ALLOC_MEM)
        MPI_Alloc_mem((MPI_Aint)block->bytes, MPI_INFO_NULL, &block->base);
    else
        block->base =
            mmap(NULL, block->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(block->base != MAP_FAILED, "memory from mmap");
    window->base = block->base + lead;
}

static void release_memory(struct window *window)
{
    if (window->source == FROM_MALLOC)
        free(window->block.base);
    else if (window->source == FROM_ALLOC_MEM)
        MPI_Free_mem(window->block.base);
    else if (window->source == FROM_MMAP)
        munmap(window->block.base, window->block.bytes);
}

static size_t roll_lead(void)
{
    return (size_t)(roll_size(&plan, 1000) - 1) * MAX_EXTENT;
}

static void attach(struct window *window)
{
    MPI_Aint address;
    obtain_memory(window, roll_lead());
    MPI_Win_attach(window->win, window->base, (MPI_Aint)window->bytes);
    MPI_Get_address(window->base, &address);
    MPI_Allgather(&address, 1, MPI_AINT, window->start, 1, MPI_AINT, window->comm);
}

static bool hint(MPI_Info info, bool is_true, const char *key, const char *value)
{
    if (!one_in(&plan, 4) || !is_true)
        return false;
    say(" %s=%s", key, value);
    MPI_Info_set(info, key, value);
    return true;
}

static MPI_Info roll_hints(struct window *window, bool are_alike)
{
    MPI_Info info;
    MPI_Info_create(&info);
    window->no_locks = hint(info, true, "no_locks", "true");
    window->is_ordered = !hint(info, true, "accumulate_ordering", "none");
    window->mixes_no_op = !hint(info, true, "accumulate_ops", "same_op");
    hint(info, are_alike, "same_size", "true");
    hint(info, are_alike, "same_disp_unit", "true");
    hint(info, window->flavor == MPI_WIN_FLAVOR_SHARED, "alloc_shared_noncontig", "true");
    hint(info, true, "mpi_minimum_memory_alignment", "64");
    hint(info, true, "unknown_key", "1");
    return info;
}

static void create(struct window *window, MPI_Info info, MPI_Comm comm)
{
    const MPI_Aint bytes = (MPI_Aint)window->bytes;
    const int unit = window->unit[window->rank];
    switch (window->flavor) {
    case MPI_WIN_FLAVOR_CREATE:
        obtain_memory(window, roll_lead());
        MPI_Win_create(window->base, bytes, unit, info, comm, &window->win);
        break;
    case MPI_WIN_FLAVOR_ALLOCATE:
        MPI_Win_allocate(bytes, unit, info, comm, &window->base, &window->win);
        break;
    case MPI_WIN_FLAVOR_SHARED:
        MPI_Win_allocate_shared(bytes, unit, info, comm, &window->base, &window->win);
        break;
    default:
        MPI_Win_create_dynamic(info, comm, &window->win);
        attach(window);
    }
}

static const char *flavor_name(int flavor)
{
    if (flavor == MPI_WIN_FLAVOR_CREATE)
        return "created";
    if (flavor == MPI_WIN_FLAVOR_ALLOCATE)
        return "allocated";
    return flavor == MPI_WIN_FLAVOR_SHARED ? "shared" : "dynamic";
}

static int roll_flavor(void)
{
    const int flavors[] = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_SHARED,
                           MPI_WIN_FLAVOR_DYNAMIC};
    return flavors[roll(&plan, COUNT_OF(flavors))];
}

static void make(struct window *window, int flavor)
{
    *window = (struct window){.exists = true, .flavor = flavor, .source = FROM_WINDOW};
    say(" make a %s window", flavor_name(window->flavor));

    /*
     * Both hosts run the copy callbacks of a communicator's attributes when they make a window on
     * it. MPICH also confuses a window that outlives its communicator with later ones.
     */
    MPI_Comm comm = pick_comm();
    if (window->flavor == MPI_WIN_FLAVOR_SHARED)
        comm = window->comm = split_by_host(comm);
    else if (tamed != FOR_NO_HOST)
        comm = window->comm = bare_copy(comm);
    else
        MPI_Comm_dup(comm, &window->comm);
    window->rank = rank_in(comm);
    window->ranks = ranks_in(comm);

    const bool are_alike = one_in(&plan, 2);
    const uint64_t key = roll_bits(&plan);
    window->lane_bytes = (size_t)roll_size(&plan, MAX_LANE_ELEMENTS) * SPREAD * MAX_EXTENT;
    for (int rank = 0; rank < window->ranks; rank++) {
        struct dice dice = dice_for(key, are_alike ? 0 : rank, 0);
        window->unit[rank] = window->flavor == MPI_WIN_FLAVOR_DYNAMIC ? 1 : 1 << roll(&dice, 5);
        if (rank == window->rank)
            window->bytes =
                lane_offset(window, window->ranks, 0) + (size_t)roll(&dice, 100) * MAX_EXTENT;
    }

    MPI_Info info = roll_hints(window, are_alike);
    create(window, info, comm);
    MPI_Info_free(&info);

    char name[MPI_MAX_OBJECT_NAME];
    snprintf(name, sizeof name, "window %d", roll(&plan, 1000));
    MPI_Win_set_name(window->win, name);
    window_see(window, window->win);
    if (one_in(&plan, 2))
        tag_window(window);
    say(";");
}

static void *attribute(MPI_Win win, int keyval)
{
    void *value;
    int found;
    MPI_Win_get_attr(win, keyval, &value, &found);
    REQUIRE(found, "a predefined attribute");
    return value;
}

void window_see(const struct window *window, MPI_Win win)
{
    const bool is_dynamic = window->flavor == MPI_WIN_FLAVOR_DYNAMIC;
    see_value(attribute(win, MPI_WIN_BASE) == (is_dynamic ? MPI_BOTTOM : window->base));
    see_value(*(MPI_Aint *)attribute(win, MPI_WIN_SIZE));
    see_value(*(int *)attribute(win, MPI_WIN_DISP_UNIT));
    see_text(flavor_name(*(int *)attribute(win, MPI_WIN_CREATE_FLAVOR)));
    see_value(*(int *)attribute(win, MPI_WIN_MODEL) == MPI_WIN_UNIFIED);

    char name[MPI_MAX_OBJECT_NAME];
    int length, likeness;
    MPI_Win_get_name(win, name, &length);
    see_text(name);

    MPI_Group group, expected;
    MPI_Win_get_group(win, &group);
    MPI_Comm_group(window->comm, &expected);
    MPI_Group_compare(group, expected, &likeness);
    see_value(likeness == MPI_IDENT);
    MPI_Group_free(&group);
    MPI_Group_free(&expected);

    /* Which hints come back is the implementation's choice. */
    MPI_Info info;
    MPI_Win_get_info(win, &info);
    MPI_Info_free(&info);
    MPI_Info_create(&info);
    MPI_Info_set(info, "unknown_key", "2");
    MPI_Win_set_info(win, info);
    MPI_Info_free(&info);
}

void window_free(struct window *window)
{
    if (window->flavor == MPI_WIN_FLAVOR_DYNAMIC && one_in(&plan, 2))
        MPI_Win_detach(window->win, window->base);
    MPI_Win_free(&window->win);
    see_value(window->win == MPI_WIN_NULL);
    release_memory(window);
    MPI_Comm_free(&window->comm);
    window->exists = false;
}

struct window *pick_window(void)
{
    const int i = roll(&plan, COUNT_OF(pool));
    if (!pool[i].exists)
        make(&pool[i], roll_flavor());
    say(" on %s window %d", flavor_name(pool[i].flavor), i);
    return &pool[i];
}

struct window *pick_shared_window(void)
{
    const int i = roll(&plan, COUNT_OF(pool));
    if (pool[i].exists && pool[i].flavor != MPI_WIN_FLAVOR_SHARED)
        window_free(&pool[i]);
    if (!pool[i].exists)
        make(&pool[i], MPI_WIN_FLAVOR_SHARED);
    say(" on shared window %d", i);
    return &pool[i];
}

void step_window(void)
{
    const int i = roll(&plan, COUNT_OF(pool));
    struct window *window = &pool[i];
    say(" replace window %d:", i);
    if (window->exists && one_in(&plan, 3)) {
        MPI_Comm owner;
        say(" free it in a communicator's callback;");
        MPI_Comm_dup(window->comm, &owner);
        tie_window(window, owner);
        MPI_Comm_free(&owner);
    } else if (window->exists) {
        say(" free it;");
        window_free(window);
    }
    make(window, roll_flavor());
}

void window_reattach(struct window *window)
{
    say(" attach new memory");
    MPI_Win_detach(window->win, window->base);
    release_memory(window);
    attach(window);
}

void windows_stop(void)
{
    for (int i = 0; i < COUNT_OF(pool); i++) {
        if (pool[i].exists)
            window_free(&pool[i]);
    }
}
