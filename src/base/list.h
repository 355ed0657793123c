/* An intrusive, circular, doubly linked list. A node that is in no list points to itself. */
#ifndef FS_BASE_LIST_H
#define FS_BASE_LIST_H

#include "base/util.h"

struct fs_list {
    struct fs_list *prev, *next;
};

/* Visits each node. The body may remove the current one. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `node` is a name being declared. */
#define FS_LIST_EACH(node, list)                                                                   \
    for (struct fs_list *node = (list)->next, *node##_next = node->next; node != (list);           \
         node = node##_next, node##_next = node->next)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline void fs_list_init(struct fs_list *list)
{
    list->prev = list;
    list->next = list;
}

/* For a node: whether it is in no list. */
static inline bool fs_list_empty(const struct fs_list *list)
{
    return list->next == list;
}

static inline void fs_list_append(struct fs_list *list, struct fs_list *node)
{
    node->prev = list->prev;
    node->next = list;
    list->prev->next = node;
    list->prev = node;
}

/* Does nothing to a node that is in no list. */
static inline void fs_list_remove(struct fs_list *node)
{
    node->prev->next = node->next;
    node->next->prev = node->prev;
    fs_list_init(node);
}

/* Removes and returns the first node, or null. */
static inline struct fs_list *fs_list_pop(struct fs_list *list)
{
    struct fs_list *node = list->next;
    if (node == list)
        return NULL;
    list->next = node->next;
    node->next->prev = list;
    fs_list_init(node);
    return node;
}

#endif
