#!/usr/bin/env bash
# Runs every kernel variant, and random graphs at random sizes, on Oclgrind,
# and fails on a stray access, a race or an uninitialised read.
# usage: oclgrind.sh [ARGUMENTS FOR cargo test]
set -euo pipefail
cd "$(dirname "$0")/../.."

# The optimiser makes vectors with undefined lanes, which Oclgrind takes for uninitialised values. Inlining leaves
# calls to an intrinsic that it does not know.
export OCLGRIND_BUILD_OPTIONS='-cl-opt-disable -Dalways_inline=unused' OCLGRIND_NUM_THREADS=1
test=(cargo test --workspace --test kernels --test graphs "$@")
"${test[@]}" --no-run
# Oclgrind crashes if a second thread builds a program. On one CPU the runtime starts none.
cpu=$(taskset -cp $$ | grep -oE '[0-9]+$')
board-tests/lab/oclgrind-run.sh taskset -c "$cpu" "${test[@]}" -- --ignored --nocapture oclgrind::
BAMAKO_GRAPHS=${BAMAKO_GRAPHS:-2} board-tests/lab/oclgrind-run.sh taskset -c "$cpu" "${test[@]}" -- dimensions::a_device
