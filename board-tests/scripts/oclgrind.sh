#!/usr/bin/env bash
# Runs every kernel variant on Oclgrind, and fails on a stray access, a race or an uninitialised read.
# usage: oclgrind.sh [ARGUMENTS FOR cargo test]
set -euo pipefail
cd "$(dirname "$0")/../.."

# The optimiser makes vectors with undefined lanes, which Oclgrind takes for uninitialised values. Inlining leaves
# calls to an intrinsic that it does not know.
export OCLGRIND_BUILD_OPTIONS='-cl-opt-disable -Dalways_inline=unused' OCLGRIND_NUM_THREADS=1
board-tests/lab/oclgrind-run.sh cargo test --workspace --test kernels "$@" -- --ignored --nocapture oclgrind::
