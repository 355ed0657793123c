/* Put, get, flush and atomics, on the drivers that have them. */
#include <linux/capability.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "rig.h"

#define REGION (3 * FS_MIB)

static struct side *target, *origin;
static struct fs_endpoint *endpoint;
static struct fs_registration *registration;
static struct fs_remote_key *key;
static unsigned char *memory;
static struct tally tally;
static unsigned issued;

static unsigned char *map_at(void *address, size_t bytes)
{
    void *mapped = mmap(address, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | (address != NULL ? MAP_FIXED : 0), -1, 0);
    cr_assert_neq(mapped, MAP_FAILED);
    return mapped;
}

/* Ends root's exemption. This comes first: verbs refuse a process whose rights change. */
static void obey_lock_limit(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct rights[_LINUX_CAPABILITY_U32S_3];
    cr_assert_eq(syscall(SYS_capget, &header, rights), 0);
    rights[CAP_TO_INDEX(CAP_IPC_LOCK)].effective &= ~CAP_TO_MASK(CAP_IPC_LOCK);
    cr_assert_eq(syscall(SYS_capset, &header, rights), 0);
}

static void expose(void)
{
    obey_lock_limit();
    open_driver();
    if (can->max_rma == 0)
        cr_skip_test("%s is used for messages alone", can->device);
    cr_assert_geq(can->max_rma, REGION);
    target = open_side();
    origin = open_side();
    endpoint = connect_sides(origin, target);
    tally = TALLY;

    /* Off a page boundary, so that an offset can't pass for an address. */
    memory = map_at(NULL, REGION + 4096) + 72;
    ASSERT_OK(driver->register_memory(domain, memory, REGION, &registration));
    ASSERT_OK(driver->unpack_key(endpoint, registration->key, registration->key_bytes, &key));
}

static void withdraw(void)
{
    if (key != NULL)
        driver->release_key(endpoint, key);
    if (registration != NULL)
        driver->deregister_memory(domain, registration);
    close_driver();
}

TestSuite(rma, .init = expose, .fini = withdraw);

static struct fs_remote at(size_t offset)
{
    return (struct fs_remote){key, (uintptr_t)memory + offset};
}

static struct fs_completion *counted(void)
{
    issued++;
    return &tally.completion;
}

static void await_all(void)
{
    AWAIT(tally.done == issued);
    cr_assert_eq(tally.failed, 0, "%s", last_error());
}

/* Waits for nothing but the flush itself. */
static void flush(void)
{
    struct tally flushed = TALLY;
    ASSERT_OK(driver->flush(endpoint, &flushed.completion));
    AWAIT(flushed.done == 1);
    cr_assert_eq(flushed.failed, 0, "%s", last_error());
}

static atomic_bool is_churning;

/* Gives null unless a registration has failed. */
static void *churn_registrations(void *page)
{
    struct fs_registration *held[16];
    do {
        for (size_t i = 0; i < FS_COUNT_OF(held); i++) {
            if (driver->register_memory(domain, page, 4096, &held[i]) != FARSIDE_OK)
                return page;
        }
        for (size_t i = 0; i < FS_COUNT_OF(held); i++)
            driver->deregister_memory(domain, held[i]);
    } while (is_churning);
    return NULL;
}

Test(rma, keys_are_found_while_other_threads_register)
{
    pthread_t threads[2];
    void *failure;
    uint64_t word;
    is_churning = true;
    for (size_t i = 0; i < FS_COUNT_OF(threads); i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, churn_registrations, map_at(NULL, 4096)), 0);
    for (int round = 0; round < 200; round++) {
        ASSERT_OK(driver->get(endpoint, at(0), &word, sizeof word, counted()));
        await_all();
    }
    is_churning = false;
    for (size_t i = 0; i < FS_COUNT_OF(threads); i++)
        cr_assert(pthread_join(threads[i], &failure) == 0 && failure == NULL);
}

Test(rma, puts_and_gets_move_exactly_their_bytes)
{
    unsigned char *result = map_at(NULL, REGION);
    uint32_t round = 0;
    for (size_t bytes = 1; bytes < REGION - 16; bytes = bytes * 2 + round % 3, round++) {
        size_t offset = 1 + round % 9;
        memset(memory, 0, offset + bytes + 1);
        ASSERT_OK(driver->put(endpoint, at(offset), pattern(round), bytes, counted()));
        flush();
        cr_assert_eq(memcmp(memory + offset, pattern(round), bytes), 0, "put of %zu", bytes);
        cr_assert(memory[offset - 1] == 0 && memory[offset + bytes] == 0);

        memset(result, 0, bytes + 2);
        ASSERT_OK(driver->get(endpoint, at(offset), result + 1, bytes, counted()));
        await_all();
        cr_assert_eq(memcmp(result + 1, pattern(round), bytes), 0, "get of %zu", bytes);
        cr_assert(result[0] == 0 && result[bytes + 1] == 0);
    }
}

Test(rma, flush_covers_more_puts_than_any_queue_holds)
{
    const size_t puts = 3000, bytes = 200;
    flush();
    for (size_t i = 0; i < puts; i++)
        ASSERT_OK(driver->put(endpoint, at(i * bytes), pattern(1) + i * bytes, bytes, counted()));
    flush();
    cr_assert_eq(memcmp(memory, pattern(1), puts * bytes), 0);
    await_all();
}

Test(rma, flush_waits_for_a_stopped_target_unless_offloaded)
{
    ASSERT_OK(driver->put(endpoint, at(0), pattern(1), 8, counted()));
    flush();

    struct tally flushed = TALLY;
    target->stopped = true;
    ASSERT_OK(driver->put(endpoint, at(0), pattern(2), 8, counted()));
    ASSERT_OK(driver->flush(endpoint, &flushed.completion));
    for (unsigned i = 0; i < 1000 && flushed.done == 0; i++)
        turn();
    target->stopped = can->offload || flushed.done > 0;
    AWAIT(flushed.done == 1);
    cr_assert_eq(memcmp(memory, pattern(2), 8), 0);
    await_all();
}

Test(rma, a_source_may_be_unmapped_and_its_address_reused)
{
    const size_t bytes = 512 * FS_KIB;
    unsigned char *local = NULL;
    for (uint32_t round = 0; round < 4; round++) {
        local = map_at(local, bytes);
        memcpy(local, pattern(round), bytes);
        ASSERT_OK(driver->put(endpoint, at(0), local, bytes, counted()));
        flush();
        await_all();
        cr_assert_eq(memcmp(memory, pattern(round), bytes), 0, "put %u read stale pages", round);

        cr_assert_eq(munmap(local, bytes), 0);
        local = map_at(local, bytes);
        ASSERT_OK(driver->get(endpoint, at(0), local, bytes, counted()));
        await_all();
        cr_assert_eq(memcmp(local, pattern(round), bytes), 0, "get %u wrote stale pages", round);
    }
}

Test(rma, a_low_limit_on_locked_memory_is_survived_or_named)
{
    ASSERT_OK(driver->put(endpoint, at(0), pattern(0), 8, counted()));
    flush();
    cr_assert_eq(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){64 * FS_KIB, 64 * FS_KIB}), 0);

    unsigned char *local = map_at(NULL, REGION);
    struct fs_registration *another;
    if (driver->register_memory(domain, local, REGION, &another) == FARSIDE_OK) {
        cr_expect_not(can->offload, "the limit has no effect");
        driver->deregister_memory(domain, another);
    } else {
        cr_expect_not_null(strstr(last_error(), "64 KiB (ulimit -l)"), "%s", last_error());
    }

    memcpy(memory, pattern(1), REGION);
    ASSERT_OK(driver->get(endpoint, at(0), local, REGION, counted()));
    AWAIT(tally.done == issued);
    if (tally.failed > 0 && !expects("copies")) {
        cr_expect_not_null(strstr(last_error(), "64 KiB (ulimit -l)"), "%s", last_error());
        return;
    }
    await_all();
    cr_expect_eq(memcmp(local, pattern(1), REGION), 0);
    ASSERT_OK(driver->put(endpoint, at(0), pattern(2), REGION, counted()));
    flush();
    cr_expect_eq(memcmp(memory, pattern(2), REGION), 0);
}

static uint64_t apply(const struct fs_driver_update *update, uint64_t old)
{
    switch (update->op) {
    case FS_DRIVER_ADD:
        return old + update->operand;
    case FS_DRIVER_AND:
        return old & update->operand;
    case FS_DRIVER_OR:
        return old | update->operand;
    case FS_DRIVER_XOR:
        return old ^ update->operand;
    case FS_DRIVER_SWAP:
        return update->operand;
    default:
        return old == update->expected ? update->operand : old;
    }
}

/* Words are compared by their low bytes, which come first on the machines that we support. */
static void check_atomic(enum fs_driver_atomic op, size_t bytes, bool matching)
{
    const uint64_t mask = UINT64_MAX >> (64 - 8 * bytes), start = UINT64_C(0xf1e2d3c4b5a69788);
    uint64_t result = UINT64_MAX, now;
    memcpy(memory + 8, &start, sizeof(start));
    struct fs_driver_update update = {.op = op,
                                      .bytes = bytes,
                                      .operand = UINT64_C(0x8badf00ddeadbeef) & mask,
                                      .expected = (matching ? start : ~start) & mask,
                                      .result = &result};
    uint64_t wanted = (start & ~mask) | (apply(&update, start & mask) & mask);

    ASSERT_OK(driver->atomic(endpoint, at(8), &update, counted()));
    memset(&update, 0, sizeof(update));
    await_all();
    memcpy(&now, memory + 8, sizeof(now));
    cr_expect_eq(now, wanted, "op %d on %zu bytes", op, bytes);
    cr_expect_eq(result, start | ~mask, "op %d on %zu bytes", op, bytes);
}

Test(rma, atomics_return_the_old_value_and_store_the_new)
{
    if (can->atomics == 0)
        cr_skip_test("%s has no atomics", can->device);
    for (unsigned op = 0; op <= FS_DRIVER_COMPARE_AND_SWAP; op++)
        for (unsigned variant = 0; variant < 4 && (can->atomics >> op & 1); variant++)
            check_atomic(op, variant & 1 ? 4 : 8, variant & 2);
}

Test(rma, concurrent_additions_lose_nothing)
{
    enum {
        ADDITIONS = 2000
    };
    if (!(can->atomics >> FS_DRIVER_ADD & 1))
        cr_skip_test("%s has no atomic addition", can->device);
    static uint64_t tickets[ADDITIONS];
    for (size_t i = 0; i < ADDITIONS; i++) {
        struct fs_driver_update update = {FS_DRIVER_ADD, 8, 1, 0, &tickets[i]};
        ASSERT_OK(driver->atomic(endpoint, at(0), &update, counted()));
    }
    await_all();

    bool taken[ADDITIONS] = {false};
    for (size_t i = 0; i < ADDITIONS; i++) {
        cr_assert(tickets[i] < ADDITIONS && !taken[tickets[i]]);
        taken[tickets[i]] = true;
    }
}
