/* Sleeping and waking, a step at a time. test_shm_driver.c has the races. */
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#include "alone.h"
#include "node/bell.h"
#include "node/socket.h"

TestSuite(bell, .init = join_alone, .fini = leave_alone);

Test(bell, a_ring_between_the_ticket_and_the_sleep_is_not_lost)
{
    uint32_t ticket = fs_bell_prepare();
    fs_bell_ring(fs_node_member(fs_node.own));
    fs_bell_prepare(); /* Another thread's, which sets the flag again. */
    cr_assert(fs_bell_sleep(ticket, PATIENCE_NS));
}

Test(bell, an_earlier_ring_does_not_end_a_sleep)
{
    fs_bell_prepare();
    fs_bell_ring(fs_node_member(fs_node.own));
    cr_assert_not(fs_bell_sleep(fs_bell_prepare(), 1000));
}

static void ignore(int number)
{
    (void)number;
}

Test(bell, a_signal_is_not_a_timeout)
{
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL) == 0);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL) == 0);
    bool woken = fs_bell_sleep(fs_bell_prepare(), PATIENCE_NS);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL) == 0);
    cr_assert(woken);
}

Test(bell, a_door_gets_one_knock_for_each_sleep)
{
    struct fs_member *member = fs_node_member(fs_node.own);
    fs_bell_ring_door(member, &member->doors[0]);
    cr_assert_not(is_readable(fs_bell_socket(), 0));

    atomic_store(&member->doors[0].listening, 1);
    fs_bell_ring_door(member, &member->doors[0]);
    cr_assert(is_readable(fs_bell_socket(), 0));
    fs_bell_drain();
    fs_bell_ring_door(member, &member->doors[0]);
    cr_assert_not(is_readable(fs_bell_socket(), 0));
}

Test(bell, neighbours_that_do_not_answer_leave_the_others_reachable)
{
    static struct fs_member neighbour;
    int sockets[200];
    for (size_t i = 0; i < FS_COUNT_OF(sockets); i++) {
        neighbour.token = fs_node.token + 1 + i;
        struct fs_socket_name name = fs_socket_name("bell", neighbour.token);
        sockets[i] = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
        CHECK(bind(sockets[i], &name.any, name.length) == 0);

        for (int knock = 0; knock < 20; knock++)
            CHECK(fs_bell_knock(&neighbour));
        CHECK(is_readable(sockets[i], 0));
    }
    for (size_t i = 0; i < FS_COUNT_OF(sockets); i++)
        close(sockets[i]);
}
