/*
 * usage: hosts N safety known|values|pairs|triples|all --hosts=N [PART-OF-A-NAME...]
 *
 * What Farside may no longer do once a call has failed or a rank has stopped. The first argument
 * says how much of each family of cases to cover, as family.h explains.
 */
#include "family.h"

extern const struct family abandoning[], revoking[], accumulating[], counting[], promises[],
    lending[], waking[];

static int strength_of(const char *cover)
{
    static const char *const names[] = {"known", "values", "pairs", "triples", [MOST_AXES] = "all"};
    for (int strength = 0; strength <= MOST_AXES; strength++) {
        if (names[strength] != NULL && strcmp(cover, names[strength]) == 0)
            return strength;
    }
    return -1;
}

int main(int argc, char **argv)
{
    static const struct family *const groups[] = {abandoning, revoking, accumulating, counting,
                                                  promises,   lending,  waking,       NULL};
    if (argc < 3 || strength_of(argv[1]) < 0 || strncmp(argv[2], "--hosts=", 8) != 0) {
        fprintf(stderr, "usage: safety known|values|pairs|triples|all --hosts=N [NAME...]\n");
        return 2;
    }
    hosts = (int)strtol(argv[2] + 8, NULL, 10);
    const struct trial *trials = pick_trials(groups, strength_of(argv[1]));
    return run_trials(argc - 1, argv + 1, (const struct trial *const[]){trials, NULL});
}
