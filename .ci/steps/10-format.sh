# shellcheck shell=bash
cargo fmt --all --check
# Their bodies are modules of the mutation tests, where Clippy sees them too.
rustfmt --edition 2024 --check board-tests/fuzz/targets/*.rs
rustfmt --check --edition 2024 board-tests/fuzz/targets/*.rs examples/embedded/{build.rs,src/main.rs}
