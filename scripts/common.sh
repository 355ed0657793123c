# shellcheck shell=bash
# What the scripts share. It is sourced, not run.

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
# shellcheck disable=SC2034
build=$(realpath -m "${BUILD_DIR:-$root/build}")

fail() {
    echo "${0##*/}: $*" >&2
    exit 2
}

# Prints the comment at the top of the running script.
usage() {
    sed -n '2,/^[^#]/s/^# \?//p' "$0"
}

heading() {
    if [[ -t 1 ]]; then printf '\n\e[1m%s\e[0m\n' "$*"; else printf '\n== %s\n' "$*"; fi
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) && return
    echo "$output" >&2
    return 1
}

# configure FOLDER [OPTION...]: sets up a build folder, or has it look again for dependencies.
# With STRICT=1, warnings are errors.
configure() {
    local again=()
    [[ ! -e $1/build.ninja ]] || again=(--reconfigure)
    quietly meson setup "${again[@]}" ${STRICT:+--werror} "${@:2}" "$1" "$root"
    quietly ninja -C "$1" build.ninja # Or Meson 1.0 would do it all again, aloud, in the build.
}

# compile FOLDER [TARGET...]: with a progress line on a terminal, and otherwise only diagnostics.
compile() {
    local quiet=(--quiet)
    [[ ! -t 1 ]] || quiet=()
    ninja "${quiet[@]}" -C "$@"
}
