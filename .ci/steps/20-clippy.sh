# shellcheck shell=bash
cargo clippy --workspace --all-targets --locked -- -D warnings
