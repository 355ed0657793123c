# shellcheck shell=bash
# What test_verbs and test_newer share. It is sourced, with `build` set to the build folder.

# shellcheck source=tests/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"
: "${build:?}"

# use_libraries GENERATION: sets `libraries` to what LD_LIBRARY_PATH needs for `debian`, or for
# `newer`, which are the UCX, libfabric and PMIx that come with conda-forge's Open MPI.
use_libraries() {
    libraries=''
    [[ $1 == newer ]] || return 0
    libraries=$(realpath -m "$tests/../.cache/openmpi/lib")
    [[ ! -e $libraries/libucp.so.0 || ! -e $libraries/libfabric.so.1 ]] || return 0
    echo 'the newer libraries are not installed: scripts/install-deps full, which needs micromamba'
    return 77
}

# prepare_conformance DRIVER DEVICE EXTRAS [NAME=VALUE...]: sets `conformance` to that test's command.
prepare_conformance() {
    # shellcheck disable=SC2034
    conformance=(env "LD_LIBRARY_PATH=$libraries" "DRIVER_MODULE=$build/src/transport/$1/farside-$1.so"
        "DRIVER_DEVICE=$2" "DRIVER_EXTRAS=$3" "${@:4}" "$build/tests/driver/test-driver" --jobs=2)
}
