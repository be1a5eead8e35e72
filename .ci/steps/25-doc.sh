# shellcheck shell=bash
RUSTDOCFLAGS='-D warnings' cargo doc --workspace --no-deps --locked
