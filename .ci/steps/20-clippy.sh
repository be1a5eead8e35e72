# shellcheck shell=bash
need_example_features
PYO3_NO_PYTHON=1 cargo clippy --workspace --all-targets --locked "$EXAMPLE_FEATURES,bamako-python/extension" -- -D warnings
