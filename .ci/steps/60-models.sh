# shellcheck shell=bash
# The corpus's whole models, on PoCL.
need_corpus
cargo build -q --locked --workspace --bins
"$CORPUS/venv/bin/python" board-tests/scripts/run_cases.py "$CORPUS/models" --at-least 23 \
    --bamako "${CARGO_TARGET_DIR:-target}/debug/bamako" --options="--cache-dir $SCRATCH/programs"
board-tests/scripts/check_arenas.py "${CARGO_TARGET_DIR:-target}/debug/bamako" "$CORPUS/models"

# Half arithmetic, which PoCL lacks.
"$(lab intel)/run" "$CORPUS/venv/bin/python" board-tests/scripts/run_cases.py "$CORPUS/models" --at-least 2 \
    --filter '^(resnet18|mobilenet_v2)_f32$' --tolerance '{"rel_l2": 2e-2, "same_top": true}' \
    --bamako "${CARGO_TARGET_DIR:-target}/debug/bamako" --options="--precision f16 --cache-dir $SCRATCH/programs"
