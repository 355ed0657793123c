/*
 * The barrier of a job that has lost ranks. Farewells go up a binomial tree, and dismissals come
 * down it. The children of a lost rank turn to its nearest ancestor that remains, or else to the
 * lowest rank that does. So the tree mends itself whenever a rank is lost, during the barrier too.
 */
#ifndef FS_LINK_FAREWELL_H
#define FS_LINK_FAREWELL_H

#include <farside.h>

#include <stdbool.h>

farside_status_t fs_farewell_open(void);
void fs_farewell_close(void);

/* Serves the ranks that remain until each has called it too. It fails only by FARSIDE_TIMEOUT. */
farside_status_t fs_farewell(void);

/*
 * A farewell or a dismissal has come from `rank`, and the home context is locked. It returns
 * whether to answer with a dismissal.
 */
bool fs_farewell_note(int rank, bool is_dismissal);

#endif
