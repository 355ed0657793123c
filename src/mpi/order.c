#include "order.h"

#include <pthread.h>
#include <stdlib.h>

#include "error.h"
#include "ranks.h"
#include "registry.h"
#include "team.h"

/* A communicator's collectives use so many places in turn. */
#define COLLECTIVE_PLACES 8

enum kind {
    MESSAGE,     /* At its destination, by source and tag. */
    ANY_MESSAGE, /* There too, for wildcards. */
    RECEIVE,     /* At the receiver, for synchronous sends. */
    COLLECTIVE   /* At the member with the lowest rank in the world. */
};

/* What is kept with a communicator. */
struct members {
    bool is_inter;
    int own, lowest;
    uint64_t hash; /* Of all members, in any order. */
    atomic_uint collectives;
    struct fs_mpi_ranks peers; /* In the world. */
};

struct fs_mpi_awaited {
    struct fs_mpi_passage passage;
    const MPI_Request *request; /* These two are set while a wait holds it. */
    struct fs_mpi_awaited *next;
};

_Atomic(enum fs_mpi_checking) fs_mpi_checking;

static int members_keyval;
static MPI_Group world;
static struct fs_mpi_registry deferred; /* By request. */
static pthread_mutex_t deferring = PTHREAD_MUTEX_INITIALIZER;

/* A checker that went on without some order would report races that are none. */
static void need_memory(bool has_it)
{
    if (!has_it) {
        fs_mpi_complain("the race checker has run out of memory");
        abort();
    }
}

static void *allocate(size_t bytes)
{
    void *memory = calloc(1, bytes);
    need_memory(memory != NULL);
    return memory;
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

/* ---- Communicators -------------------------------------------------------------------------- */

static int drop_members(MPI_Comm comm, int keyval, void *members, void *state)
{
    (void)comm, (void)keyval, (void)state;
    fs_mpi_ranks_free(&((struct members *)members)->peers);
    free(members);
    return MPI_SUCCESS;
}

int fs_mpi_order_start(bool has_world)
{
    const struct fs_mpi_host *host = fs_mpi_host();
    const bool checks = has_world && farside_checking();
    int error = checks ? host->Comm_group(MPI_COMM_WORLD, &world) : MPI_SUCCESS;
    if (checks && error == MPI_SUCCESS)
        error = host->Comm_create_keyval(fs_mpi_copy_nothing, drop_members, &members_keyval, NULL);
    if (fs_mpi_order_state() != FS_MPI_CHECKED)
        atomic_store_explicit(&fs_mpi_checking,
                              checks && error == MPI_SUCCESS ? FS_MPI_CHECKED : FS_MPI_UNCHECKED,
                              memory_order_release);
    return error;
}

void fs_mpi_order_stop(void)
{
    if (atomic_exchange_explicit(&fs_mpi_checking, FS_MPI_UNCHECKED, memory_order_acq_rel) !=
        FS_MPI_CHECKED)
        return;
    fs_mpi_host()->Comm_free_keyval(&members_keyval);
    fs_mpi_host()->Group_free(&world);
    fs_mpi_registry_clear(&deferred, free);
}

/* Adds one of the communicator's groups, which then stands in `peers`. */
static bool add_group(struct members *members, MPI_Comm comm, int (*get)(MPI_Comm, MPI_Group *))
{
    MPI_Group group;
    if (get(comm, &group) != MPI_SUCCESS)
        return false;
    const int error = fs_mpi_ranks_of(group, world, &members->peers);
    fs_mpi_host()->Group_free(&group);
    for (int i = 0; error == MPI_SUCCESS && i < members->peers.count; i++) {
        const int rank = members->peers.list[i];
        if (rank == MPI_UNDEFINED)
            continue;
        members->hash += mix(1, (uint64_t)rank);
        members->lowest = rank < members->lowest ? rank : members->lowest;
    }
    return error == MPI_SUCCESS;
}

static struct members *new_members(MPI_Comm comm)
{
    const struct fs_mpi_host *host = fs_mpi_host();
    struct members *members = allocate(sizeof *members);
    int is_inter = 0;
    host->Comm_test_inter(comm, &is_inter);
    host->Comm_rank(comm, &members->own);
    members->is_inter = is_inter;
    members->lowest = farside_rank();

    bool is_known = add_group(members, comm, host->Comm_group);
    if (is_known && is_inter) {
        fs_mpi_ranks_free(&members->peers);
        is_known = add_group(members, comm, host->Comm_remote_group);
    }
    if (is_known && host->Comm_set_attr(comm, members_keyval, members) == MPI_SUCCESS)
        return members;
    if (is_known)
        fs_mpi_ranks_free(&members->peers);
    free(members);
    return NULL;
}

/* It is null for a communicator that the host is about to refuse. */
static struct members *members_of(MPI_Comm comm)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    struct members *members = NULL;
    int found;
    if (comm == MPI_COMM_NULL ||
        fs_mpi_host()->Comm_get_attr(comm, members_keyval, &members, &found) != MPI_SUCCESS)
        return NULL;
    if (found)
        return members;

    pthread_mutex_lock(&turn);
    fs_mpi_host()->Comm_get_attr(comm, members_keyval, &members, &found);
    if (!found)
        members = new_members(comm);
    pthread_mutex_unlock(&turn);
    return members;
}

/* It is negative for MPI_PROC_NULL, a wildcard, or a process outside the world. */
static int world_rank(const struct members *members, int rank)
{
    return rank >= 0 && rank < members->peers.count ? members->peers.list[rank] : -1;
}

/* ---- Passages ------------------------------------------------------------------------------- */

static struct fs_mpi_place place_at(int rank, enum kind kind, uint64_t first, uint64_t second)
{
    return (struct fs_mpi_place){rank, mix(mix(mix(1, kind), first), second)};
}

static void add_collective(struct fs_mpi_passage *passage, struct members *members,
                           const struct fs_mpi_traffic *traffic)
{
    const unsigned number =
        atomic_fetch_add_explicit(&members->collectives, 1, memory_order_relaxed);
    const struct fs_mpi_place place =
        place_at(members->lowest, COLLECTIVE, members->hash, number % COLLECTIVE_PLACES);
    const enum fs_mpi_flow flow = members->is_inter ? FS_MPI_ALL_TO_ALL : traffic->flow;
    const bool is_root = traffic->root == members->own;
    if (flow != FS_MPI_FROM_ROOT || is_root)
        passage->releases[0] = place;
    if (flow != FS_MPI_TO_ROOT || is_root)
        passage->acquires[0] = place;
}

struct fs_mpi_passage fs_mpi_passage_of(const struct fs_mpi_traffic *traffic)
{
    const struct fs_mpi_place none = {-1, 0};
    struct fs_mpi_passage passage = {{none, none, none}, {none, none}};
    struct members *members = members_of(traffic->comm);
    if (members == NULL)
        return passage;
    if (traffic->flow != FS_MPI_NO_FLOW) {
        add_collective(&passage, members, traffic);
        return passage;
    }

    const int self = farside_rank();
    const int destination = world_rank(members, traffic->destination);
    passage.releases[0] =
        place_at(destination, MESSAGE, (uint64_t)self, (uint64_t)traffic->send_tag);
    passage.releases[1] = place_at(destination, ANY_MESSAGE, 0, 0);
    if (traffic->is_synchronous)
        passage.acquires[1] = place_at(destination, RECEIVE, 0, 0);
    if (traffic->source == MPI_PROC_NULL)
        return passage;

    const int source = world_rank(members, traffic->source);
    passage.releases[2] = place_at(self, RECEIVE, 0, 0);
    passage.acquires[0] =
        source >= 0 && traffic->receive_tag != MPI_ANY_TAG
            ? place_at(self, MESSAGE, (uint64_t)source, (uint64_t)traffic->receive_tag)
            : place_at(self, ANY_MESSAGE, 0, 0);
    return passage;
}

static void visit(const struct fs_mpi_place *places, size_t count,
                  farside_status_t (*call)(int, uint64_t))
{
    for (size_t i = 0; i < count; i++) {
        if (places[i].rank >= 0)
            call(places[i].rank, places[i].key);
    }
}

void fs_mpi_passage_begin(const struct fs_mpi_passage *passage)
{
    visit(passage->releases, FS_MPI_COUNT_OF(passage->releases), farside_check_release);
}

void fs_mpi_passage_end(const struct fs_mpi_passage *passage)
{
    visit(passage->acquires, FS_MPI_COUNT_OF(passage->acquires), farside_check_acquire);
}

/* ---- Requests ------------------------------------------------------------------------------- */

static struct fs_mpi_awaited *take(MPI_Request request)
{
    pthread_mutex_lock(&deferring);
    struct fs_mpi_awaited *awaited = fs_mpi_registry_get(&deferred, FS_MPI_KEY(request));
    if (awaited != NULL)
        fs_mpi_registry_remove(&deferred, FS_MPI_KEY(request), awaited);
    pthread_mutex_unlock(&deferring);
    return awaited;
}

/* Only requests that are complete at once share a handle, so the later one can end now. */
static void keep(struct fs_mpi_awaited *awaited, MPI_Request request)
{
    pthread_mutex_lock(&deferring);
    const bool is_shared = fs_mpi_registry_get(&deferred, FS_MPI_KEY(request)) != NULL;
    need_memory(is_shared || fs_mpi_registry_set(&deferred, FS_MPI_KEY(request), awaited));
    pthread_mutex_unlock(&deferring);
    if (is_shared) {
        fs_mpi_passage_end(&awaited->passage);
        free(awaited);
    }
}

void fs_mpi_passage_defer(const struct fs_mpi_passage *passage, MPI_Request request)
{
    struct fs_mpi_awaited *awaited = allocate(sizeof *awaited);
    awaited->passage = *passage;
    keep(awaited, request);
}

void fs_mpi_passages_start(int count, const MPI_Request *requests)
{
    for (int i = 0; requests != NULL && i < count; i++) {
        const struct fs_mpi_awaited *awaited =
            fs_mpi_registry_get(&deferred, FS_MPI_KEY(requests[i]));
        if (awaited != NULL)
            fs_mpi_passage_begin(&awaited->passage);
    }
}

struct fs_mpi_awaited *fs_mpi_passages_take(int count, const MPI_Request *requests)
{
    struct fs_mpi_awaited *list = NULL;
    for (int i = 0; requests != NULL && i < count; i++) {
        struct fs_mpi_awaited *awaited = take(requests[i]);
        if (awaited == NULL)
            continue;
        awaited->request = &requests[i];
        awaited->next = list;
        list = awaited;
    }
    return list;
}

/* A persistent request does not show whether it is complete, so every test ends its passage. */
void fs_mpi_passages_end(struct fs_mpi_awaited *list)
{
    for (struct fs_mpi_awaited *awaited; (awaited = list) != NULL;) {
        list = awaited->next;
        fs_mpi_passage_end(&awaited->passage);
        if (*awaited->request != MPI_REQUEST_NULL)
            keep(awaited, *awaited->request);
        else
            free(awaited);
    }
}
