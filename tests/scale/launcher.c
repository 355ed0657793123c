/* As much of a PMIx launcher as Farside uses. */
#include <pmix.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "stage.h"

struct stage_counts stage_counts;

/* What the real ranks share. Each has put one value, the latest. */
static struct board {
    pthread_barrier_t fence;
    struct value {
        size_t bytes;
        char data[1024];
    } values[];
} * board;

static int job_ranks, node_ranks, own_rank;

int stage_fork(int ranks, int ranks_per_node)
{
    job_ranks = ranks;
    node_ranks = ranks_per_node;
    board = mmap(NULL, sizeof *board + (size_t)node_ranks * sizeof(struct value),
                 PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (board == MAP_FAILED)
        abort();
    pthread_barrierattr_t shared;
    pthread_barrierattr_init(&shared);
    pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&board->fence, &shared, (unsigned)node_ranks);

    setenv("PMIX_NAMESPACE", "stage", 1);
    for (own_rank = ranks - node_ranks; own_rank < ranks; own_rank++) {
        const pid_t child = fork();
        if (child < 0)
            abort();
        if (child == 0)
            return own_rank;
    }
    return -1;
}

pmix_status_t PMIx_Init(pmix_proc_t *proc, pmix_info_t info[], size_t ninfo)
{
    (void)info, (void)ninfo;
    *proc = (pmix_proc_t){"stage", (pmix_rank_t)own_rank};
    return PMIX_SUCCESS;
}

pmix_status_t PMIx_Finalize(const pmix_info_t info[], size_t ninfo)
{
    (void)info, (void)ninfo;
    return PMIX_SUCCESS;
}

pmix_status_t PMIx_Abort(int status, const char msg[], pmix_proc_t procs[], size_t nprocs)
{
    (void)status, (void)msg, (void)procs, (void)nprocs;
    return PMIX_ERR_NOT_SUPPORTED;
}

pmix_status_t PMIx_Put(pmix_scope_t scope, const char key[], pmix_value_t *val)
{
    (void)scope, (void)key;
    struct value *value = &board->values[own_rank % node_ranks];
    if (val->data.bo.size > sizeof value->data)
        return PMIX_ERR_BAD_PARAM;
    value->bytes = val->data.bo.size;
    memcpy(value->data, val->data.bo.bytes, value->bytes);
    return PMIX_SUCCESS;
}

pmix_status_t PMIx_Commit(void)
{
    return PMIX_SUCCESS;
}

pmix_status_t PMIx_Fence_nb(const pmix_proc_t procs[], size_t nprocs, const pmix_info_t info[],
                            size_t ninfo, pmix_op_cbfunc_t cbfunc, void *cbdata)
{
    (void)procs, (void)nprocs, (void)info, (void)ninfo, (void)cbfunc, (void)cbdata;
    stage_counts.fences++;
    pthread_barrier_wait(&board->fence);
    return PMIX_OPERATION_SUCCEEDED;
}

pmix_status_t PMIx_Get(const pmix_proc_t *proc, const char key[], const pmix_info_t info[],
                       size_t ninfo, pmix_value_t **val)
{
    (void)info, (void)ninfo;
    *val = malloc(sizeof **val);
    if (*val == NULL)
        abort();
    if (strcmp(key, PMIX_JOB_SIZE) == 0) {
        **val = (pmix_value_t){PMIX_UINT32, .data.uint32 = (uint32_t)job_ranks};
        return PMIX_SUCCESS;
    }

    const struct value *value = &board->values[proc->rank % (unsigned)node_ranks];
    char *copy = malloc(value->bytes);
    if (copy == NULL)
        abort();
    **val = (pmix_value_t){PMIX_BYTE_OBJECT,
                           .data.bo = {memcpy(copy, value->data, value->bytes), value->bytes}};
    stage_counts.gets++;
    return PMIX_SUCCESS;
}

/* A host's name is its number. */
pmix_status_t PMIx_Resolve_nodes(const pmix_nspace_t nspace, char **nodelist)
{
    (void)nspace;
    size_t length;
    FILE *list = open_memstream(nodelist, &length);
    for (int node = 0; list != NULL && node < job_ranks / node_ranks; node++)
        fprintf(list, node > 0 ? ",%d" : "%d", node);
    return list != NULL && fclose(list) == 0 ? PMIX_SUCCESS : PMIX_ERR_NOMEM;
}

pmix_status_t PMIx_Resolve_peers(const char *nodename, const pmix_nspace_t nspace,
                                 pmix_proc_t **procs, size_t *nprocs)
{
    (void)nspace;
    *nprocs = (size_t)node_ranks;
    *procs = calloc(*nprocs, sizeof **procs);
    for (size_t i = 0; *procs != NULL && i < *nprocs; i++)
        (*procs)[i].rank = (pmix_rank_t)(strtoul(nodename, NULL, 10) * *nprocs + i);
    return *procs != NULL ? PMIX_SUCCESS : PMIX_ERR_NOMEM;
}

pmix_status_t PMIx_Publish(const pmix_info_t info[], size_t ninfo)
{
    (void)info, (void)ninfo;
    return PMIX_ERR_NOT_SUPPORTED;
}

pmix_status_t PMIx_Lookup(pmix_pdata_t data[], size_t ndata, const pmix_info_t info[], size_t ninfo)
{
    (void)data, (void)ndata, (void)info, (void)ninfo;
    return PMIX_ERR_NOT_SUPPORTED;
}

const char *PMIx_Error_string(pmix_status_t status)
{
    return status == PMIX_ERR_NOMEM ? "out of memory" : "the stage cannot do that";
}
