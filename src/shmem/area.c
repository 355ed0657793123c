#include "area.h"

#include <stdlib.h>
#include <string.h>

#include "segments.h"

struct fs_shmem_areas fs_shmem_areas;

static size_t count_areas(void)
{
    return atomic_load_explicit(&fs_shmem_areas.count, memory_order_acquire);
}

void fs_shmem_areas_open(const char *call)
{
    fs_shmem_areas.nowhere = fs_shmem_allocate(call, (size_t)fs_shmem_world.pes, sizeof(char *));
    atomic_store_explicit(&fs_shmem_areas.has_indirect, false, memory_order_relaxed);
    atomic_store_explicit(&fs_shmem_areas.count, 1, memory_order_release);
}

/* The hints stay, and lead to areas that hold nothing. */
void fs_shmem_areas_close(void)
{
    for (size_t i = 1; i < count_areas(); i++) {
        free(fs_shmem_areas.at[i].mapped);
        fs_shmem_areas.at[i] = (struct fs_shmem_area){0};
    }
    free(fs_shmem_areas.nowhere);
    atomic_store_explicit(&fs_shmem_areas.count, 0, memory_order_release);
}

void fs_shmem_area_add(const char *call, struct fs_shmem_area area)
{
    const size_t index = count_areas();
    if (index == FS_SHMEM_AREAS)
        fs_shmem_fail(call, "the heap has grown in more than %d steps", FS_SHMEM_AREAS - 1);

    bool is_direct = !farside_wants_calls();
    for (int i = 0; i < fs_shmem_shared.pes; i++) {
        const int pe = fs_shmem_shared.members[i];
        is_direct &= area.mapped[pe] != NULL || area.shifts[pe] == FS_SHMEM_ABSENT;
    }
    MUST(call, farside_team_allreduce(fs_shmem_shared.team, &is_direct, 1, FARSIDE_BOOL,
                                      FARSIDE_OP_LAND, &is_direct));

    area.direct = is_direct ? area.mapped : fs_shmem_areas.nowhere;
    if (!is_direct)
        atomic_store_explicit(&fs_shmem_areas.has_indirect, true, memory_order_relaxed);
    fs_shmem_areas.at[index] = area;
    atomic_store_explicit(&fs_shmem_areas.count, index + 1, memory_order_release);
}

/* ---- Finding -------------------------------------------------------------------------------- */

static bool holds(const struct fs_shmem_area *area, const void *address)
{
    return (uintptr_t)address - area->start < area->bytes;
}

const struct fs_shmem_area *fs_shmem_area_find(const void *address)
{
    const struct fs_shmem_area *guess = fs_shmem_area_guess(address);
    if (LIKELY(holds(guess, address)))
        return guess;

    for (size_t i = 1; i < count_areas(); i++) {
        if (holds(&fs_shmem_areas.at[i], address)) {
            atomic_store_explicit(fs_shmem_hint_for(address), (uint16_t)i, memory_order_release);
            return &fs_shmem_areas.at[i];
        }
    }
    return NULL;
}

const struct fs_shmem_area *fs_shmem_area_of(const char *call, const void *address, size_t bytes)
{
    const struct fs_shmem_area *area = fs_shmem_area_find(address);
    if (UNLIKELY(area == NULL)) {
        fs_shmem_check_running(call);
        fs_shmem_fail(call,
                      "the address %p is not symmetric: it is neither from shmem_malloc, nor that "
                      "of a global or static variable of the executable that can be written",
                      address);
    }

    const size_t room = area->start + area->bytes - (uintptr_t)address;
    if (UNLIKELY(bytes > room))
        fs_shmem_fail(call, "%zu%s bytes at %p are not symmetric: only the first %zu are", bytes,
                      bytes == SIZE_MAX ? " or more" : "", address, room);
    return area;
}

uint64_t fs_shmem_number_of(const char *call, const void *address)
{
    const struct fs_shmem_area *area = fs_shmem_area_of(call, address, 1);
    return (uint64_t)(area - fs_shmem_areas.at) << FARSIDE_PTR_RANK_SHIFT |
           ((uintptr_t)address - area->start);
}

struct fs_shmem_place fs_shmem_resolve(const char *call, shmem_ctx_t handle, const void *address,
                                       size_t bytes, int pe, enum fs_shmem_access access)
{
    struct farside_shmem_ctx *ctx = fs_shmem_ctx(call, handle);
    struct fs_shmem_place place = {.view = ctx->view, .pe = fs_shmem_ctx_member(call, ctx, pe)};

    /* A constant has the same value on every PE. */
    if (UNLIKELY(fs_shmem_area_find(address) == NULL) && access == FS_SHMEM_READ &&
        fs_shmem_segments_hold_constant(address, bytes)) {
        place.direct = (char *)address;
        return place;
    }

    const struct fs_shmem_area *area = fs_shmem_area_of(call, address, bytes);
    if (UNLIKELY(area->shifts[place.pe] == FS_SHMEM_ABSENT))
        fs_shmem_fail(call, "the variable at %p is not on PE %d, which runs another executable",
                      address, place.pe);
    place.disp = (uintptr_t)address + area->shifts[place.pe];
    place.is_heap = area->is_heap;
    if (area->direct[place.pe] != NULL)
        place.direct = area->direct[place.pe] + ((uintptr_t)address - area->start);
    else
        fs_shmem_ctx_obey(call, ctx, place.pe);
    return place;
}

/* ---- Queries -------------------------------------------------------------------------------- */

/* The PE puts the same bytes there again. */
void fs_shmem_show_result(const char *call, void *dest, size_t bytes)
{
    const struct fs_shmem_area *area = fs_shmem_area_find(dest);
    if (area == NULL || bytes > area->start + area->bytes - (uintptr_t)dest)
        return;
    void *copy = memcpy(fs_shmem_allocate(call, bytes, 1), dest, bytes);
    MUST(call, farside_put(farside_global_window(), fs_shmem_own_pe,
                           (uintptr_t)dest + area->shifts[fs_shmem_own_pe], copy, bytes));
    MUST(call, farside_win_flush(farside_global_window(), fs_shmem_own_pe));
    free(copy);
}

static void *pointer_to(const char *call, shmem_team_t handle, const void *address, int pe)
{
    if (handle == SHMEM_TEAM_INVALID)
        return NULL;
    const struct farside_shmem_team *team = fs_shmem_team(call, handle);
    const struct fs_shmem_area *area = fs_shmem_area_find(address);
    if (area == NULL || !fs_shmem_team_has(team, pe))
        return NULL;
    char *base = area->mapped[fs_shmem_team_member(team, pe)];
    if (fs_shmem_is_checked && base != NULL && (uintptr_t)base != area->start)
        atomic_store_explicit(&fs_shmem_areas.has_given_pointer, true, memory_order_relaxed);
    return base != NULL ? base + ((uintptr_t)address - area->start) : NULL;
}

DEFINE(void *, _ptr, (const void *dest, int pe),
       return pointer_to(ROUTINE_NAME, SHMEM_TEAM_WORLD, dest, pe))
DEFINE(void *, _team_ptr, (shmem_team_t team, const void *dest, int pe),
       return pointer_to(ROUTINE_NAME, team, dest, pe))

ROUTINE(int, shmem_addr_accessible, (const void *addr, int pe))
{
    fs_shmem_check_running(ROUTINE_NAME);
    const struct fs_shmem_area *area = fs_shmem_area_find(addr);
    return area != NULL && fs_shmem_team_has(&fs_shmem_world, pe) &&
           area->shifts[pe] != FS_SHMEM_ABSENT;
}
