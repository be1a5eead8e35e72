# shellcheck shell=bash
need_example_features
cargo clippy --workspace --all-targets --locked "$EXAMPLE_FEATURES" -- -D warnings
