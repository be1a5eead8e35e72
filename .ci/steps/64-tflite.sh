# shellcheck shell=bash
# TFLite's operators against LiteRT's reference kernels: several sets of options on the host, and one on a device.
need_corpus
cargo build -q --locked --workspace --bins
python=$CORPUS/venv/bin/python
"$python" board-tests/scripts/tflite_schema/check_schema.py
"$python" board-tests/scripts/tflite_cases/generate.py "$SCRATCH/tflite" --seeds 5
run=("$python" board-tests/scripts/run_cases.py "$SCRATCH/tflite" --bamako "${CARGO_TARGET_DIR:-target}/debug/bamako")
"${run[@]}" --device host --at-least 1840
"$(lab intel)/run" "${run[@]}" --filter='-0$' --at-least 368 --options="--cache-dir $SCRATCH/programs"

# Models with state, over several runs.
cargo build -q --locked --workspace --lib
"$(lab intel)/run" "$python" board-tests/scripts/tflite_cases/streams.py "${CARGO_TARGET_DIR:-target}/debug/libbamako.so"
