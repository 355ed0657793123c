/*
 * The target's end of operations on a device's memory. The home context guards all of this.
 *
 * A handler only adds work to the device, and the inbox is then busy until that is done. Meanwhile
 * it runs more operations, which the device keeps in order. Any other record stalls, since it would
 * tell someone that the work is done.
 */
#ifndef FS_ROUTE_DEVICE_INBOX_H
#define FS_ROUTE_DEVICE_INBOX_H

#include "route/answer.h"
#include "window/device.h"

/* Serves a sound piece from `done` on. The window's device regions hold it. */
void fs_device_serve(struct fs_inbox *inbox, const struct fs_piece *piece, size_t done);

/* Stalls a busy inbox unless it may run a record from `done` on, and returns whether it has. */
bool fs_device_inbox_stalls(struct fs_inbox *inbox, const struct fs_record *record, size_t done);

/* Whether it is busy with a record that had come when fs_route_arrivals() gave `arrivals`. */
bool fs_device_inbox_is_behind(const struct fs_inbox *inbox, uint64_t arrivals);

/* Keeps the home context polling until the device has done a ticket. */
void fs_device_inbox_follow(struct fs_inbox *inbox, uint64_t ticket);

/* Gives the inbox its state, and returns false if memory has run out. */
bool fs_device_inbox_prepare(struct fs_inbox *inbox);
void fs_device_inbox_clear(struct fs_inbox *inbox);

/* Sets `*error` if the device has failed, and returns whether it has. */
bool fs_device_explain(const struct fs_device *device, struct fs_error *error);

/* ---- Answers, which are tasks of the link. They are in device_answer.c. --------------------- */

/*
 * Adds work that fetches, and answers with its result in its turn. It adds only what the device has
 * room for, and returns false if memory has run out.
 */
bool fs_device_answer_fetch(struct fs_inbox *inbox, struct fs_work *work);

/* Answers a long get, as the link has room. */
bool fs_device_answer_get(struct fs_inbox *inbox, const struct fs_piece *piece);

/* Takes the offer of a rendezvous, through a buffer on the host. */
bool fs_device_answer_offer(struct fs_inbox *inbox, const struct fs_fragment_head *head,
                            const char *offer, size_t offer_bytes);

#endif
