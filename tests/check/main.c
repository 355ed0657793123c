#include "checked.h"

int main(int argc, char **argv)
{
    return run_trials(argc, argv, (const struct trial *const[]){pair_trials, report_trials, NULL});
}
