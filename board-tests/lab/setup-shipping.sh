#!/usr/bin/env bash
# The oldest Rust that the base crates support, in FOLDER/msrv/bin, and cargo-zigbuild, in FOLDER/zig/bin.
. "$(dirname "$0")/common.sh"
begin "${1:-}"
need micromamba python3
rm -rf "$PREFIX/msrv"
micromamba create -q -y -p "$PREFIX/msrv" -c conda-forge --no-deps rust{,-std-x86_64-unknown-linux-gnu}=1.88.0
python3 -m venv --clear "$PREFIX/zig"
"$PREFIX/zig/bin/pip" -q --disable-pip-version-check install --no-compile cargo-zigbuild==0.24.1 ziglang==0.15.2
finish
