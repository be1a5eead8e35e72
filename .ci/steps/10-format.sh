# shellcheck shell=bash
cargo fmt --all --check
# These stand outside the workspace.
rustfmt --check --edition 2024 board-tests/fuzz/targets/*.rs examples/embedded/{build.rs,src/main.rs}
