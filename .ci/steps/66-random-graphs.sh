# shellcheck shell=bash
# Random ONNX graphs against ONNX Runtime. Eight seeds in a row hold each kind: float or quantized, few views or many.
need_corpus
cargo build -q --locked --workspace --bins
BAMAKO_CACHE_DIR=$SCRATCH/programs "$(lab intel)/run" "$CORPUS/venv/bin/python" ../shared/corpus/random_graphs.py \
    "${CARGO_TARGET_DIR:-target}/debug/bamako" 0 8 --modes host,f32,f16,plan | tee "$SCRATCH/random-graphs.txt"
# The script lets an unsupported graph pass, and none of these is one.
[ "$(grep -c ': right$' "$SCRATCH/random-graphs.txt")" = 32 ]
