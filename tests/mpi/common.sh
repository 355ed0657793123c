# shellcheck shell=bash
# For the backend's shell tests. Meson sets BACKEND to the library, and LAUNCHER to its host's.
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
# shellcheck source=tests/tap.sh
. "$here/../tap.sh"

# job HOSTS RANKS [NAME=VALUE...] PROGRAM...: runs a job with the backend preloaded.
job() {
    launch --launcher "$LAUNCHER" --hosts "$1" --ranks "$2" --timeout 100 \
        "LD_PRELOAD=$BACKEND" FARSIDE_STATS=1 FARSIDE_MPI_STRICT=1 "${@:3}"
}

# carried RANKS: by the statistics in `err`, each rank ran operations on Farside.
carried() {
    [[ $(grep -acE '^farside: rank [0-9]+.* ops=[1-9]' err) != "$1" ]] || return 0
    echo "expected $1 ranks to report operations in:"
    cat err
    return 1
}

# skip REASON: ends a case as skipped.
skip() {
    echo "$1"
    return 77
}
