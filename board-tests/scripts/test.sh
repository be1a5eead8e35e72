#!/usr/bin/env bash
# Runs every test and doctest. A machine with no OpenCL driver first gets PoCL, and one with no OpenGL ES driver gets
# Mesa's llvmpipe. Both run kernels on the CPU.
# usage: test.sh [ARGUMENTS FOR cargo test]
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=apt.sh
. board-tests/scripts/apt.sh

has_driver() {
    [ -n "${BAMAKO_OPENCL_LIBRARY:-}${OCL_ICD_VENDORS:-}" ] ||
        compgen -G '/etc/OpenCL/vendors/*.icd' > /dev/null ||
        [[ $(/sbin/ldconfig -p) == *libmali* ]]
}

has_gles() {
    [ -n "${BAMAKO_EGL_LIBRARY:-}" ] || [[ $(/sbin/ldconfig -p) == *libEGL.so.1* ]]
}

command -v cc > /dev/null || apt_install gcc libc6-dev
has_driver || apt_install pocl-opencl-icd ocl-icd-libopencl1
has_gles || apt_install libegl1 libegl-mesa0 libgl1-mesa-dri

# Otherwise PoCL compiles each kernel again for every work-group size.
export POCL_WORK_GROUP_SPECIALIZATION=0
test=(cargo test --workspace --no-fail-fast "$@")
case $* in
    "" | --locked) ;;
    *) exec "${test[@]}" ;;
esac

# PoCL builds one program at a time in a process, and the convolutions have half of them. They get a second process.
"${test[@]}" --no-run
log=$(mktemp)
trap 'rm -f "$log"' EXIT
"${test[@]}" --tests -- conv_ &> "$log" &
convolutions=$! status=0
"${test[@]}" -- --skip conv_ || status=$?
wait $convolutions || status=$?
cat "$log"
exit $status
