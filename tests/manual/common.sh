# shellcheck shell=bash
# Reads the manual's samples. It is sourced, not run.
# shellcheck source=tests/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"

root=$(dirname "$tests")

# sample PAGE LANGUAGE [NUMBER]: prints one of a page's blocks in that language, or else the first.
sample() {
    awk -v fence='```'"$2" -v wanted="${3:-1}" '
        /^```$/ { inside = 0 }
        inside { print; found = 1 }
        $0 == fence { inside = ++number == wanted }
        END { exit !found }' "$root/$1"
}

# printed_as_in PAGE NUMBER: `out` has the lines of that sample's output, in any order.
printed_as_in() {
    diff <(sample "$1" text "$2" | sort -u) <(sort -u out)
}
