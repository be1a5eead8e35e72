#!/usr/bin/env bash
# Builds Bamako, fetches its peers, and times them side by side.
# usage: run.sh [OPTIONS OF side_by_side.py]
#        run.sh --pack FOLDER [3.N]      gathers the programs for a machine with no network or Rust, and with that
#                                        version of Python (3.12 by default)
set -euo pipefail
cd "$(dirname "$0")/../.."
cargo build --release -p bamako-cli
bamako=${CARGO_TARGET_DIR:-target}/release/bamako peers=$(board-tests/lab/tool peers)

if [ "${1:-}" = --pack ]; then
    mkdir -p "${2:?--pack needs a folder}"
    cp -rf "$peers"/{acl,run_acl,lib,libc,vulkan} "$bamako" "$2"
    board-tests/peers/fetch_ncnn.sh "$2" "${3:-3.12}"
    echo "There, run: python3 board-tests/peers/side_by_side.py --bamako $2/bamako --peers $2"
else
    python=$(board-tests/lab/tool python)/env/bin/python
    # PyTorch's column needs the Python that has it.
    if python3 -c 'import torch, onnx, onnxruntime, matplotlib' 2> /dev/null; then python=python3; fi
    exec "$python" board-tests/peers/side_by_side.py --bamako "$bamako" --peers "$peers" "$@"
fi
