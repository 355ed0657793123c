#include <criterion/criterion.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/map.h"

#define KEYS 5000

static void add(struct fs_map *map, int key)
{
    int *object = malloc(sizeof *object);
    cr_assert_not_null(object);
    *object = key;
    cr_assert(fs_map_add(map, key, object));
}

Test(map, it_finds_what_was_added_at_any_stride)
{
    const int strides[] = {1, 3, 128, 4096, 1 << 18};
    for (size_t i = 0; i < FS_COUNT_OF(strides); i++) {
        static struct fs_map map;
        for (int n = 0; n < KEYS; n++) {
            cr_assert_null(fs_map_find(&map, n * strides[i]));
            add(&map, n * strides[i]);
        }
        for (int n = 0; n < KEYS; n++)
            cr_assert_eq(*(int *)fs_map_make(&map, n * strides[i], sizeof(int)), n * strides[i]);
        cr_assert_null(fs_map_find(&map, -1));
        fs_map_clear(&map, free);
        cr_assert_null(fs_map_find(&map, 0));
    }
}

Test(map, a_walk_gives_each_earlier_object_once_while_the_map_grows)
{
    static struct fs_map map;
    int visits[100] = {0}, next = FS_COUNT_OF(visits);
    for (int key = 0; key < next; key++)
        add(&map, key);
    struct fs_map_walk walk = fs_map_walk(&map);
    for (const int *object; (object = fs_map_next(&walk)) != NULL;) {
        if (*object < (int)FS_COUNT_OF(visits))
            visits[*object]++;
        for (int i = 0; i < 10; i++)
            add(&map, next++);
    }
    for (size_t key = 0; key < FS_COUNT_OF(visits); key++)
        cr_assert_eq(visits[key], 1);
    fs_map_clear(&map, free);
}

/* It waits for each key in turn, and then must not lose sight of any earlier one. */
static void *follow(void *map)
{
    for (int key = 0; key < KEYS; key++) {
        const int *object;
        while ((object = fs_map_find(map, key)) == NULL)
            sched_yield();
        if (*object != key || fs_map_find(map, key / 2) == NULL)
            return NULL;
    }
    return map;
}

Test(map, another_thread_may_look_while_it_grows)
{
    static struct fs_map map;
    pthread_t thread;
    void *result;
    cr_assert_eq(pthread_create(&thread, NULL, follow, &map), 0);
    for (int key = 0; key < KEYS; key++)
        add(&map, key);
    pthread_join(thread, &result);
    cr_assert_eq(result, &map);
    fs_map_clear(&map, free);
}
