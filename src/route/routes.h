/* What each route gives the table in choose.c, and what the routes use of each other. */
#ifndef FS_ROUTE_ROUTES_H
#define FS_ROUTE_ROUTES_H

#include "route/lane.h"

fs_issuer fs_mapped_issue, fs_cross_issue, fs_native_issue, fs_message_issue, fs_nic_issue,
    fs_shortcut_issue, fs_leased_issue;

/* Carries any operation by loads and stores. The segment starts at `base` in this process. */
farside_status_t fs_mapped_carry(struct farside_win *view, char *base,
                                 const struct fs_operation *operation);

/* Sends any operation as messages, and waits while the link has no room. */
farside_status_t fs_message_send(struct fs_lane *lane, struct fs_operation *operation);

/* A range of the packed form of an operation that has layouts, and whose buffers are packed. */
struct fs_part_of {
    struct fs_operation whole;
    struct fs_range range;
};

/* An operation's parts must come in order. */
farside_status_t fs_mapped_issue_part(struct farside_win *view, struct fs_part_of *part);
farside_status_t fs_message_issue_part(struct farside_win *view, struct fs_part_of *part);

/* Gives the adapter a put or get whose buffer is on a device, and sets `*is_carried`, if it can. */
farside_status_t fs_native_try_device(struct fs_lane *lane, struct fs_operation *operation,
                                      bool *is_carried);

typedef farside_status_t fs_copier(struct farside_win *view, struct fs_operation *operation,
                                   struct fs_visitor *visitor);

/* Runs `copy` on a neighbour's segment, unless the neighbour has taken its memory back. */
farside_status_t fs_visit(struct farside_win *view, struct fs_operation *operation,
                          fs_copier *copy);

/* The driver whose atomics this rank could use, or FS_DRIVER_SHM for none. It has registered. */
enum fs_driver_id fs_nic_choose(const struct fs_window *window, size_t own_bytes);

/* Chooses the route to a segment whose other fields are filled in, given what its owner says. */
void fs_route_choose(const struct fs_window *window, int rank, struct fs_segment *segment,
                     const struct fs_route_card *card);

void fs_notify_setup(void);
void fs_revoke_setup(void);
void fs_revocations_clear(const struct fs_window *window);

#endif
