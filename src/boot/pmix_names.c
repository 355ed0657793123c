/*
 * An allgather through the launcher's name service, which needs no fence. Each rank publishes its
 * part, and rank 0 looks them all up and publishes the whole.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "boot/boot.h"
#include "boot/pmix_calls.h"

#define WHOLE (-1) /* In place of a rank. */

static unsigned rounds;

static void name(pmix_key_t key, const char *job, int rank)
{
    snprintf(key, sizeof(pmix_key_t), "farside.%.255s.%u.%d", job, rounds, rank);
}

bool fs_pmix_has_names(const pmix_proc_t *self)
{
    pmix_pdata_t entry = {.key = "farside.nothing", .proc = *self};
    return fs_pmix.Lookup(&entry, 1, NULL, 0) != PMIX_ERR_NOT_SUPPORTED;
}

static farside_status_t publish(const char *job, int rank, const void *data, size_t bytes)
{
    /* An empty value would not survive the trip. */
    pmix_info_t entry = {.value = {.type = PMIX_BYTE_OBJECT,
                                   .data.bo = {(char *)(bytes > 0 ? data : ""), fs_max(bytes, 1)}}};
    name(entry.key, job, rank);
    const pmix_status_t code = fs_pmix.Publish(&entry, 1);
    return code == PMIX_SUCCESS ? FARSIDE_OK : fs_pmix_fail("publish start-up data", code);
}

static farside_status_t look_up(const char *job, int rank, size_t bytes, void *all, size_t offset)
{
    const uint64_t start = fs_now_ns();
    pmix_pdata_t entry = {.key = ""};
    name(entry.key, job, rank);

    pmix_status_t code;
    for (bool warned = false; (code = fs_pmix.Lookup(&entry, 1, NULL, 0)) == PMIX_ERR_NOT_FOUND;) {
        const farside_status_t status = fs_pmix_pause(start, &warned);
        if (status != FARSIDE_OK)
            return status;
    }
    if (code != PMIX_SUCCESS || entry.value.type != PMIX_BYTE_OBJECT)
        return fs_pmix_fail("look up start-up data", code);

    const pmix_byte_object_t found = entry.value.data.bo;
    if (found.size == bytes && bytes > 0)
        memcpy((char *)all + offset, found.bytes, bytes);
    free(found.bytes);
    if (found.size != fs_max(bytes, 1))
        return FS_FAIL(FARSIDE_ERR_MISMATCH, "the start-up data has %zu bytes, not %zu", found.size,
                       bytes);
    return FARSIDE_OK;
}

farside_status_t fs_pmix_names_allgather(const char *job, const void *mine, size_t bytes, void *all)
{
    const size_t total = bytes * (size_t)fs_job.ranks;
    rounds++;
    farside_status_t status = publish(job, fs_job.rank, mine, bytes);
    if (fs_job.rank != 0)
        return status == FARSIDE_OK ? look_up(job, WHOLE, total, all, 0) : status;

    for (int rank = 0; rank < fs_job.ranks && status == FARSIDE_OK; rank++)
        status = look_up(job, rank, bytes, all, (size_t)rank * bytes);
    return status == FARSIDE_OK ? publish(job, WHOLE, all, total) : status;
}
