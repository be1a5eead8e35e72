# shellcheck shell=bash
# The corpus's whole models, on PoCL.
need_corpus
cargo build --release -p bamako-cli --locked
"$CORPUS/venv/bin/python" board-tests/scripts/run_cases.py "$CORPUS/models" --at-least 23 \
    --bamako "${CARGO_TARGET_DIR:-target}/release/bamako" --options="--cache-dir $SCRATCH/programs"
