/* usage: hosts N failures --hosts=N [PART-OF-A-NAME...] */
#include "scene.h"

int main(int argc, char **argv)
{
    return run_trials(argc, argv, (const struct trial *const[]){deaths, hangs, confinements, NULL});
}
