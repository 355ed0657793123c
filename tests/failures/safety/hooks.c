#include "hooks.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define HASTE 50
#define SECOND INT64_C(1000000000)
#define LONG_COPY_BYTES 1024 /* Farside's probes of a neighbour are shorter. */

/* The C library's headers give the parameters reserved names. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

/* ---- The clock ------------------------------------------------------------------------------ */

static pthread_mutex_t clock_lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t speed = 1;
static int64_t true_then, shown_then; /* At the latest reading. */

static int read_true_clock(clockid_t clock, struct timespec *time)
{
    return (int)syscall(SYS_clock_gettime, clock, time);
}

/* Reads the clock, and gives it a new speed unless that is 0. */
static int64_t advance_clock(int64_t new_speed)
{
    struct timespec now;
    pthread_mutex_lock(&clock_lock);
    read_true_clock(CLOCK_MONOTONIC, &now);
    const int64_t true_now = now.tv_sec * SECOND + now.tv_nsec;
    const int64_t shown = shown_then += speed * (true_now - true_then);
    true_then = true_now;
    speed = new_speed != 0 ? new_speed : speed;
    pthread_mutex_unlock(&clock_lock);
    return shown;
}

void hasten_clock(bool hastened)
{
    advance_clock(hastened ? HASTE : 1);
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (clock != CLOCK_MONOTONIC)
        return read_true_clock(clock, time);
    const int64_t shown = advance_clock(0);
    *time = (struct timespec){shown / SECOND, shown % SECOND};
    return 0;
}

/* ---- What leaves the process ---------------------------------------------------------------- */

void (*_Atomic before_kernel_copy)(void);
void (*_Atomic before_sleep)(void);
_Atomic bool kernel_refuses;

static _Atomic uint64_t sends, sent_bytes, kernel_copies, wakes;

struct output output_so_far(void)
{
    return (struct output){sends, sent_bytes, kernel_copies, wakes};
}

static ssize_t count_sent(ssize_t bytes)
{
    if (bytes > 0) {
        sends++;
        sent_bytes += (uint64_t)bytes;
    }
    return bytes;
}

ssize_t send(int socket, const void *data, size_t bytes, int flags)
{
    return count_sent(syscall(SYS_sendto, socket, data, bytes, flags, NULL, 0));
}

ssize_t sendmsg(int socket, const struct msghdr *message, int flags)
{
    return count_sent(syscall(SYS_sendmsg, socket, message, flags));
}

/* Returns whether the copy may go ahead. */
static bool announce_copy(const struct iovec *local)
{
    if (local->iov_len < LONG_COPY_BYTES)
        return true;
    kernel_copies++;
    void (*hook)(void) = before_kernel_copy;
    if (hook != NULL)
        hook();
    if (kernel_refuses)
        errno = EPERM;
    return !kernel_refuses;
}

ssize_t process_vm_readv(pid_t pid, const struct iovec *local, unsigned long local_count,
                         const struct iovec *remote, unsigned long remote_count,
                         unsigned long flags)
{
    if (!announce_copy(local))
        return -1;
    return syscall(SYS_process_vm_readv, pid, local, local_count, remote, remote_count, flags);
}

ssize_t process_vm_writev(pid_t pid, const struct iovec *local, unsigned long local_count,
                          const struct iovec *remote, unsigned long remote_count,
                          unsigned long flags)
{
    if (!announce_copy(local))
        return -1;
    return syscall(SYS_process_vm_writev, pid, local, local_count, remote, remote_count, flags);
}

/* It reads six arguments whatever the caller has passed, as the C library's does. */
__attribute__((no_sanitize("address"))) long syscall(long number, ...)
{
    static long (*_Atomic real)(long, ...);
    if (real == NULL)
        real = (long (*)(long, ...))(uintptr_t)dlsym(RTLD_NEXT, "syscall");

    long a[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++)
        a[i] = va_arg(arguments, long);
    va_end(arguments);

    void (*hook)(void) = before_sleep;
    if (number == SYS_futex && (int)a[1] == FUTEX_WAIT && hook != NULL)
        hook();
    wakes += number == SYS_futex && (int)a[1] == FUTEX_WAKE;
    return real(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
