#!/usr/bin/env bash
# Puts ncnn's wheel in FOLDER, for this machine's Python or for another version. usage: fetch_ncnn.sh FOLDER [3.N]
set -euo pipefail
python=$("$(dirname "$0")/../lab/tool" python)/env/bin/python
rm -f "${1:?needs a folder}"/ncnn-*.whl
"$python" -m pip -q --disable-pip-version-check download --no-deps --only-binary=:all: \
    --platform manylinux_2_28_x86_64 ${2:+--python-version "$2"} --dest "$1" ncnn==1.0.20261020
