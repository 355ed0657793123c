#include "route/lone.h"

/* The first finds a neighbour that the lack of messages has sent to sleep. */
#define PROBES 2

/* These copies of each allowance are timed. The first finds the kernel's code cold. */
#define LEAST_ALLOWANCE 4

/* A look ends after this many operations in a row that don't suit the kernel. */
#define MOST_OTHERS 2

/* Each probe that wins takes this part off the kernel's time, so that is measured again one day. */
#define FADING 64

void fs_lone_stop_looking(struct fs_lone *lone)
{
    *lone = (struct fs_lone){.may_look = lone->may_look, .kernel_ns = lone->kernel_ns};
}

enum fs_lone_way fs_lone_choose(struct fs_lone *lone, bool lane_is_idle, bool suits)
{
    lone->others = suits ? 0 : lone->others + 1;
    if (!lane_is_idle || lone->is_probing || lone->others > MOST_OTHERS)
        fs_lone_stop_looking(lone);
    if (!lone->is_looking || !suits)
        return FS_LONE_MESSAGE;
    if (lone->used < lone->allowance)
        return ++lone->used <= LEAST_ALLOWANCE ? FS_LONE_TIMED_KERNEL : FS_LONE_KERNEL;
    lone->is_probing = true;
    return FS_LONE_MESSAGE;
}

void fs_lone_report_kernel(struct fs_lone *lone, uint64_t ns)
{
    lone->kernel_ns = (uint32_t)fs_min(ns, lone->used == 1 ? UINT32_MAX : lone->kernel_ns);
}

void fs_lone_report_probe(struct fs_lone *lone, uint64_t ns)
{
    /* Another thread may have ended the look during the wait. */
    if (!lone->is_probing)
        return;
    lone->is_probing = false;
    if (ns <= lone->kernel_ns) {
        lone->kernel_ns -= lone->kernel_ns / FADING;
        fs_lone_stop_looking(lone);
    } else if (++lone->slow_probes == PROBES) {
        lone->allowance = (uint16_t)fs_min(fs_max(2 * (size_t)lone->allowance, LEAST_ALLOWANCE),
                                           FS_LONE_MOST_ALLOWANCE);
        lone->slow_probes = 0;
        lone->used = 0;
    }
}
