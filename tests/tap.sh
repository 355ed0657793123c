# shellcheck shell=bash
# TAP for tests that are shell scripts. A case is a command, usually a function. It runs in an empty
# folder of its own, and fails at the first command that does. Status 77 skips it.

tests=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
export PATH=$tests/testbed:$PATH

tap_cases=0 tap_failures=0
tap_folder=$(mktemp -d --tmpdir="$PWD" scratch.XXXXXX) # The test hosts have a $TMPDIR of their own.
trap 'rm -rf "$tap_folder"' EXIT

# check COMMAND...: runs one case, which is named after the command.
check() {
    local title=$((++tap_cases))" - ${*//_/ }" log=$tap_folder/log
    mkdir "$tap_folder/$tap_cases"
    (
        set -eo pipefail
        cd "$tap_folder/$tap_cases"
        "$@"
    ) &>"$log" </dev/null
    case $? in
    0) echo "ok $title" ;;
    77) echo "ok $title # SKIP $(tail -n 1 "$log")" ;;
    *)
        echo "not ok $title"
        head -n 50 "$log" | cut -c -500 | cat -v | sed 's/^/# /'
        tap_failures=$((tap_failures + 1))
        ;;
    esac
}

# The last command of a test.
finish() {
    echo "1..$tap_cases"
    ((tap_failures == 0))
}

# need PROGRAM: skips the case without it.
need() {
    command -v "$1" >/dev/null || { echo "there is no $1" && return 77; }
}

# exits STATUS COMMAND...: the command must end so. Its output is left in `out` and `err`.
exits() {
    local status=0
    "${@:2}" >out 2>err || status=$?
    # A sanitizer exits with 1, which may be just what the case expects.
    if grep -aE -A 30 'ERROR: \w+Sanitizer|runtime error: ' err; then return 1; fi
    ((status != $1)) || return 0
    echo "${*:2} exited with $status, not $1"
    cat out err
    return $((status == 77 ? 77 : 1))
}

# has COUNT FILE TEXT: exactly so many lines of the file must contain the text.
has() {
    [[ $(grep -acF -- "$3" "$2") != "$1" ]] || return 0
    echo "expected $1 lines with \"$3\" in:"
    cat "$2"
    return 1
}
