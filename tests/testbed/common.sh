# shellcheck shell=bash
# What the test beds share. It is sourced, not run.

# Debian leaves `ip` and Slurm's daemons off an ordinary user's path.
PATH=$PATH:/usr/sbin:/sbin

# The private /run holds all state, so nothing is left behind however a run ends.
# shellcheck disable=SC2034
state=/run/testbed

fail() {
    echo "${0##*/}: $*" >&2
    exit 2
}

# 77 tells Meson that a test can't run here, unless the test speaks TAP: then it is an error.
skip() {
    if [[ -n ${TESTBED_TAP-} ]]; then
        echo "1..0 # SKIP $*"
        exit 0
    fi
    echo "${0##*/}: skipped: $*" >&2
    exit 77
}

# need PROGRAM PACKAGE
need() {
    command -v "$1" >/dev/null || skip "$1 is not installed (Debian: $2)"
}

# check_count WHAT VALUE
check_count() {
    [[ $2 =~ ^[1-9][0-9]{0,5}$ ]] || fail "$1 is \"$2\", but must be a positive whole number"
}

# Sets `unshare` to the command that makes private namespaces. If this machine allows none, it
# fails and sets `obstacle` to the reason.
find_namespaces() {
    local user
    for user in '' --map-root-user; do
        unshare=(unshare ${user:+"$user"} --net --uts --ipc --mount --pid --kill-child --mount-proc)
        obstacle=$("${unshare[@]}" sh -c 'mount -t sysfs sysfs /sys &&
            ip link add type veth && ip link add type bridge' 2>&1) && return
    done
    obstacle="private hosts need root or user namespaces ($obstacle)"
    return 1
}
