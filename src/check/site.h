/* Where in the program a call was made, in terms that any rank can read. */
#ifndef FS_CHECK_SITE_H
#define FS_CHECK_SITE_H

#include <execinfo.h>
#include <stdio.h>

#include "mail.h"

#define FS_SITE_FRAMES 4

/* It travels as it is. */
struct fs_site {
    uint32_t id; /* Among the sites of its rank. */
    char call[60];
    struct fs_site_frame {
        uint64_t offset; /* Of the call, in its file. */
        char file[504];  /* The executable or library. It is empty after the last frame. */
    } frames[FS_SITE_FRAMES];
};

/* The return addresses of a thread. Taking them needs no lock. */
struct fs_stack {
    void *addresses[20];
    int count;
};

/* Unwinding is most of what an operation costs, and its call lies only a few frames up. */
#define FS_FRAMES_OF_OPERATION 11

/* It is inline, so that it has no frame of its own. */
static inline FS_ALWAYS_INLINE void fs_stack_take_some(struct fs_stack *stack, int frames)
{
    stack->count = backtrace(stack->addresses, frames);
}

static inline FS_ALWAYS_INLINE void fs_stack_take(struct fs_stack *stack)
{
    fs_stack_take_some(stack, (int)FS_COUNT_OF(stack->addresses));
}

/* A site lasts until the checker closes. `call` is as for the host's name_call(). */
const struct fs_site *fs_site_of(const struct fs_stack *stack, const char *call);

/* Makes a site known to a rank, unless it is already. That rank then finds it by its id. */
void fs_site_send(int rank, const struct fs_site *site);
const struct fs_site *fs_site_find(int rank, uint32_t id);
fs_mail_reader fs_read_site;

/* Writes a frame's source file and line, or else its offset. It runs addr2line. */
void fs_site_locate(const struct fs_site_frame *frame, char *text, size_t capacity);

/* The frame's return address in this process, or null if its file is not loaded here. */
void *fs_site_address(const struct fs_site_frame *frame);

void fs_sites_close(void);

#endif
