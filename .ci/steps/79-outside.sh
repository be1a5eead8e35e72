# shellcheck shell=bash
# Clippy on the two packages that stand outside the workspace.
# Runs beside the other steps.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-target}/outside
# Nothing is linked, so libFuzzer need not be built.
export CUSTOM_LIBFUZZER_PATH=$SCRATCH/libunused.a
for package in board-tests/fuzz examples/embedded; do
    cp Cargo.lock $package
    cargo clippy -q --manifest-path $package/Cargo.toml -- -D warnings
done
