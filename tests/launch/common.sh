# shellcheck shell=bash
# What the tests of start-up share. It is sourced, not run.
# shellcheck source=tests/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"

# shellcheck disable=SC2034
job=$PROGRAMS/job

# ran_as_one_job RANKS RANKS-PER-HOST: judges what job.c left in `out`.
ran_as_one_job() {
    seq -f "rank %g of $1, $2 on its host, greeted by $1" 0 $(($1 - 1)) | diff - <(sort -V out)
}
