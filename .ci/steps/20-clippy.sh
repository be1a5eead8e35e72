# shellcheck shell=bash
need_example_features
# The extension module is only checked, which needs no Python.
export PYO3_NO_PYTHON=1 PYO3_BUILD_EXTENSION_MODULE=1
cargo clippy --workspace --all-targets --locked "$EXAMPLE_FEATURES,bamako-python/extension" -- -D warnings
