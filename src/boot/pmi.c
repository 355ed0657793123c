/*
 * A job from a launcher that speaks version 1 of PMI: each release of Hydra, and srun --mpi=pmi2.
 * The process inherits a socket, on which it sends one line and gets one back. The only client
 * library that distributions ship is Slurm's, which crashes under any Hydra after MPICH 4.0.
 *
 * A host MPI may use the same socket, and the launcher closes it at the first "finalize" from
 * either. So Farside sends that only when the process exits, and needs no launcher to stop.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "boot/source.h"

/* Slurm reads lines of at most 1,024 characters, and a byte takes two. */
#define PART_BYTES 384
#define LINE_BYTES 2048
#define NAME_BYTES 257

#define LOOK_MS 500

static struct {
    int socket; /* Farside's own descriptor for it, or -1. It lasts until the process exits. */
    pid_t owner;
    char job[NAME_BYTES];
    unsigned rounds;   /* Allgathers so far. Each needs new keys. */
    bool is_abandoned; /* An answer is outstanding, so nothing more can be asked. */
    bool is_closed;
    int exit_status;
} pmi = {.socket = -1};

/* ---- Lines ---------------------------------------------------------------------------------- */

static farside_status_t hang_up(void)
{
    return FS_FAIL(FARSIDE_ERR_LAUNCH,
                   "the launcher has closed its PMI connection, as it does after MPI_Finalize");
}

static farside_status_t read_line(char line[LINE_BYTES])
{
    const uint64_t start = fs_now_ns();
    bool warned = false;
    size_t length = 0;
    while (length == 0 || line[length - 1] != '\n') {
        if (poll(&(struct pollfd){pmi.socket, POLLIN, 0}, 1, LOOK_MS) <= 0) {
            const farside_status_t status = fs_boot_check_wait(fs_now_ns() - start, &warned);
            if (status != FARSIDE_OK)
                return status;
            continue;
        }
        if (length == LINE_BYTES)
            return FS_FAIL(FARSIDE_ERR_LAUNCH, "the launcher's answer is too long for PMI");
        const ssize_t got = recv(pmi.socket, line + length, LINE_BYTES - length, 0);
        if (got <= 0)
            return hang_up();
        length += (size_t)got;
    }
    line[length - 1] = '\0';
    return FARSIDE_OK;
}

/* The value of a line's field, which ends at a space or at the line's end; or null. */
static const char *find_field(const char *line, const char *name)
{
    const size_t length = strlen(name);
    for (const char *word = line; *word != '\0'; word += strspn(word, " ")) {
        if (strncmp(word, name, length) == 0 && word[length] == '=')
            return word + length + 1;
        word += strcspn(word, " ");
    }
    return NULL;
}

static bool has_field(const char *line, const char *name, const char *value)
{
    const char *found = find_field(line, name);
    return found != NULL && strcspn(found, " ") == strlen(value) &&
           strncmp(found, value, strlen(value)) == 0;
}

/* Sends a request, and leaves in `line` an answer that is the command `expected` and no failure. */
static FS_PRINTF(3) farside_status_t
    ask(char line[LINE_BYTES], const char *expected, const char *format, ...)
{
    if (pmi.is_abandoned)
        return FS_FAIL(FARSIDE_ERR_LAUNCH, "an earlier request to the launcher was not answered");

    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(line, LINE_BYTES, format, arguments);
    va_end(arguments);
    if (TEMP_FAILURE_RETRY(send(pmi.socket, line, (size_t)length, MSG_NOSIGNAL)) != length)
        return hang_up();

    const farside_status_t status = read_line(line);
    pmi.is_abandoned = status != FARSIDE_OK;
    if (status == FARSIDE_OK && (!has_field(line, "cmd", expected) ||
                                 (find_field(line, "rc") != NULL && !has_field(line, "rc", "0"))))
        return FS_FAIL(FARSIDE_ERR_LAUNCH, "the launcher answered \"%.200s\" where PMI needs %s",
                       line, expected);
    return status;
}

/* ---- Exchanging ----------------------------------------------------------------------------- */

static farside_status_t barrier(void)
{
    char line[LINE_BYTES];
    return ask(line, "barrier_out", "cmd=barrier_in\n");
}

static const char digits[] = "0123456789abcdef";

/* A part's key has its offset, and its value starts with the length of the whole. */
static farside_status_t put(const unsigned char *mine, size_t offset, size_t bytes)
{
    char text[2 * PART_BYTES + 1], line[LINE_BYTES];
    const size_t count = fs_min(bytes - offset, PART_BYTES);
    for (size_t i = 0; i < count; i++) {
        text[2 * i] = digits[mine[offset + i] / 16];
        text[2 * i + 1] = digits[mine[offset + i] % 16];
    }
    text[2 * count] = '\0';
    return ask(line, "put_result", "cmd=put kvsname=%s key=farside.%u.%d.%zu value=%zu:%s\n",
               pmi.job, pmi.rounds, fs_job.rank, offset, bytes, text);
}

static farside_status_t get(int rank, unsigned char *theirs, size_t offset, size_t bytes)
{
    char line[LINE_BYTES];
    const farside_status_t status =
        ask(line, "get_result", "cmd=get kvsname=%s key=farside.%u.%d.%zu\n", pmi.job, pmi.rounds,
            rank, offset);
    if (status != FARSIDE_OK)
        return status;

    char *text = NULL;
    const char *value = find_field(line, "value");
    const size_t sent = value != NULL ? strtoull(value, &text, 10) : 0;
    const size_t count = fs_min(bytes - offset, PART_BYTES);
    if (sent != bytes || text == NULL || *text++ != ':' || strspn(text, digits) != 2 * count)
        return fs_boot_mismatch(rank, sent, bytes);
    for (size_t i = 0; i < count; i++)
        theirs[offset + i] = (unsigned char)((strchr(digits, text[2 * i]) - digits) * 16 +
                                             (strchr(digits, text[2 * i + 1]) - digits));
    return FARSIDE_OK;
}

static farside_status_t allgather(const void *mine, size_t bytes, void *all)
{
    farside_status_t status = FARSIDE_OK;
    pmi.rounds++;
    for (size_t offset = 0; offset < bytes && status == FARSIDE_OK; offset += PART_BYTES)
        status = put(mine, offset, bytes);
    if (status == FARSIDE_OK)
        status = barrier();

    for (int rank = 0; rank < fs_job.ranks; rank++) {
        for (size_t offset = 0; offset < bytes && status == FARSIDE_OK; offset += PART_BYTES)
            status = get(rank, (unsigned char *)all + (size_t)rank * bytes, offset, bytes);
    }
    return status;
}

/* ---- Connecting and leaving ----------------------------------------------------------------- */

static void note_exit(int status, void *unused)
{
    (void)unused;
    pmi.exit_status = status;
}

/* A launcher ends the job if a process exits without this, which is right for one that has failed.
 */
static __attribute__((destructor(101))) void say_goodbye(void)
{
    char line[LINE_BYTES];
    if (!pmi.is_closed || pmi.owner != getpid() || pmi.exit_status != 0)
        return;
    fs_error_mute(true);
    ask(line, "finalize_ack", "cmd=finalize\n");
}

static void close_source(void)
{
    pmi.is_closed = true;
}

/* There is no answer. If this process left at once, Hydra might take that for the cause. */
static void abort_job(int status)
{
    char line[LINE_BYTES];
    const int length = snprintf(line, sizeof line, "cmd=abort exitcode=%d\n", status);
    if (send(pmi.socket, line, (size_t)length, MSG_NOSIGNAL) == length)
        poll(&(struct pollfd){pmi.socket, POLLIN, 0}, 1, LOOK_MS);
}

static farside_status_t introduce(void)
{
    char line[LINE_BYTES];
    farside_status_t status =
        ask(line, "response_to_init", "cmd=init pmi_version=1 pmi_subversion=1\n");
    if (status == FARSIDE_OK)
        status = ask(line, "my_kvsname", "cmd=get_my_kvsname\n");
    if (status != FARSIDE_OK)
        return status;

    const char *name = find_field(line, "kvsname");
    if (name == NULL || strcspn(name, " ") >= sizeof pmi.job)
        return FS_FAIL(FARSIDE_ERR_LAUNCH, "the launcher's answer \"%.200s\" names no job", line);
    snprintf(pmi.job, sizeof pmi.job, "%.*s", (int)strcspn(name, " "), name);
    return FARSIDE_OK;
}

/* Hydra may have inherited Slurm's variable, but it also sets one of its own. */
static bool is_slurm(void)
{
    return getenv("PMI_JOBID") != NULL && getenv("MPI_LOCALNRANKS") == NULL;
}

bool fs_pmi_is_connected(void)
{
    return pmi.socket >= 0;
}

farside_status_t fs_pmi_open(struct fs_job *job)
{
    const long rank = fs_launcher_number("PMI_RANK"), ranks = fs_launcher_number("PMI_SIZE");
    if (rank < 0 || rank >= ranks)
        return FS_FAIL(FARSIDE_ERR_LAUNCH, "the launcher says that this is rank %ld of %ld", rank,
                       ranks);
    if (is_slurm() && dlsym(RTLD_DEFAULT, "PMPI_Init") != NULL)
        return FS_FAIL(FARSIDE_ERR_LAUNCH,
                       "srun --mpi=pmi2 serves one library in a process, and this one has MPI too; "
                       "start it with srun --mpi=pmix, or give farside_init() a bootstrap");
    job->rank = (int)rank;
    job->ranks = (int)ranks;

    if (pmi.socket < 0) {
        if (on_exit(note_exit, NULL) != 0)
            return FS_FAIL_MEMORY("a handler of exit()");
        pmi.socket = fcntl((int)fs_launcher_number("PMI_FD"), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        if (pmi.socket < 0)
            return FS_FAIL_ERRNO("keep the launcher's connection");
        pmi.owner = getpid();
    }
    const farside_status_t status = pmi.job[0] == '\0' ? introduce() : FARSIDE_OK;
    pmi.is_closed = status != FARSIDE_OK;
    return status;
}

const struct fs_source fs_pmi_source = {"pmi", barrier, allgather, close_source, NULL, abort_job};
