/*
 * ThreadSanitizer sees one process. So it misses an order that passes through another, as from a
 * store and an unlock, by way of the next holder, to the get that the progress thread then serves.
 *
 * In its builds, the calls below therefore also take the lock that operations are served under.
 * Those that let others come do so first, and those that wait for others do so last.
 */
#ifndef SUITE_ORDER_H
#define SUITE_ORDER_H

#include <farside.h>

void order_before(void);
farside_status_t order_after(farside_status_t status);

#if defined(__SANITIZE_THREAD__)
#define RELEASES(call) (order_before(), (call))
#define ACQUIRES(call) order_after(call)

#define farside_win_unlock(...) RELEASES(farside_win_unlock(__VA_ARGS__))
#define farside_win_unlock_all(...) RELEASES(farside_win_unlock_all(__VA_ARGS__))
#define farside_win_post(...) RELEASES(farside_win_post(__VA_ARGS__))
#define farside_win_notify(...) RELEASES(farside_win_notify(__VA_ARGS__))
#define farside_put_signal(...) RELEASES(farside_put_signal(__VA_ARGS__))
#define farside_put_signal_typed(...) RELEASES(farside_put_signal_typed(__VA_ARGS__))
#define farside_global_put_signal(...) RELEASES(farside_global_put_signal(__VA_ARGS__))

#define farside_win_lock(...) ACQUIRES(farside_win_lock(__VA_ARGS__))
#define farside_win_lock_all(...) ACQUIRES(farside_win_lock_all(__VA_ARGS__))
#define farside_win_wait(...) ACQUIRES(farside_win_wait(__VA_ARGS__))
#define farside_win_test(...) ACQUIRES(farside_win_test(__VA_ARGS__))
#define farside_signal_wait(...) ACQUIRES(farside_signal_wait(__VA_ARGS__))
#define farside_signal_test(...) ACQUIRES(farside_signal_test(__VA_ARGS__))
#define farside_global_signal_wait(...) ACQUIRES(farside_global_signal_wait(__VA_ARGS__))

#define farside_win_fence(...) ACQUIRES(RELEASES(farside_win_fence(__VA_ARGS__)))
#define farside_team_barrier(...) ACQUIRES(RELEASES(farside_team_barrier(__VA_ARGS__)))
#define farside_am_quiesce(...) ACQUIRES(RELEASES(farside_am_quiesce(__VA_ARGS__)))
#define farside_service_quiesce(...) ACQUIRES(RELEASES(farside_service_quiesce(__VA_ARGS__)))
#endif

#endif
