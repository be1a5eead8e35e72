# shellcheck shell=bash
# The board tests, cross-built with no OpenCL library for the target: a few of them, and a real model, under qemu.
# Runs beside the other steps.
cargo=$(lab rust-cross)/cargo arm64=$(lab arm64) target=aarch64-unknown-linux-gnu
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-target}/cross
"$cargo" build -q --locked -p bamako-board-tests --bin bamako-board-tests --target $target \
    --config 'profile.dev.package.bamako-kernels.opt-level=0'
tests=("$arm64/run" pocl "$CARGO_TARGET_DIR/$target/debug/bamako-board-tests" --in-process)
"${tests[@]}" 'frames/Nv12' 'frames/Yuyv'
need_corpus
"${tests[@]}" --cases "$CORPUS/models/anomaly_i8" cases/ | tee "$SCRATCH/aarch64.txt"
grep -q '^2 passed' "$SCRATCH/aarch64.txt"
