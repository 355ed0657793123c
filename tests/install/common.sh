# shellcheck shell=bash
# What the tests of installing share. It is sourced, not run.
# shellcheck source=tests/manual/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../manual/common.sh"

# Nothing may be found through the build folder.
unset LD_LIBRARY_PATH PKG_CONFIG_PATH

write_program() {
    sample docs/tutorial.md c >program.c
}

# runs PROGRAM: between hosts, so that it needs a driver module too.
runs() {
    exits 0 launch --hosts 2 --ranks 4 "$1"
    printed_as_in docs/tutorial.md 1
}

# use_pkg_config PREFIX
use_pkg_config() {
    PKG_CONFIG_PATH=$(dirname "$(find "$1" -name farside.pc)")
    export PKG_CONFIG_PATH
}

builds_with_pkg_config() {
    write_program
    # shellcheck disable=SC2046 # The flags are several words.
    cc program.c $(pkg-config --cflags --libs farside) -o program
    runs ./program
}
