#!/usr/bin/env bash
# Fuzzes one parser, from seeds that it makes the first time. It needs `cargo install --locked cargo-fuzz` and a C++ compiler.
# usage: run.sh tflite|onnx|plan|tuning|cache [SECONDS [OPTIONS FOR libFuzzer...]]
#
# The seeds of `tflite` need a Python with ai-edge-litert; PYTHON names it.
set -euo pipefail
cd "$(dirname "$0")/../.."
target=${1:?name a target} seconds=${2:-600}
corpus=$PWD/board-tests/fuzz/corpus/$target

if ! compgen -G "$corpus/*" > /dev/null; then
    mkdir -p "$corpus"
    case $target in
        tflite)
            cases=$(mktemp -d)
            "${PYTHON:-python3}" board-tests/scripts/tflite_cases/generate.py "$cases" --seeds 2
            for case in "$cases"/*; do cp "$case/model.tflite" "$corpus/${case##*/}"; done
            rm -r "$cases"
            ;;
        onnx) BAMAKO_SEED_DIR=$corpus cargo test -q -p bamako-model --test onnx mutation ;;
        plan | cache) cp core/tests/fixtures/format-1.plan "$corpus" ;;
        tuning) cp board-tests/tests/fixtures/format-1.tuning "$corpus" ;;
    esac
fi

# The parsers are safe Rust, so panics and overflow checks find what a sanitizer would.
RUSTC_BOOTSTRAP=1 exec cargo fuzz run --fuzz-dir board-tests/fuzz --sanitizer none --codegen-units 16 "$target" -- \
    -max_total_time="$seconds" -max_len=8192 -timeout=10 -rss_limit_mb=1024 "${@:3}"
