# shellcheck shell=bash
# Each importer alone, and ONNX's own operator tests: those of release 1.12, and those of the newest opsets.
for features in "" onnx tflite; do
    cargo clippy -p bamako-model --no-default-features --features "$features" --locked -- -D warnings
done

need_corpus
cargo build -q --locked --workspace --bins
python=$CORPUS/venv/bin/python intel=$(lab intel)
"$python" ../shared/corpus/build/onnx_node_cases.py "$SCRATCH/onnx-newest"

# Intel's runtime builds a program in a third of PoCL's time, and most cases need one.
# The expected values of Bernoulli's tests are those of NumPy's generator, which no runtime is asked to match.
conform() {
    "$intel/run" "$python" board-tests/scripts/run_cases.py "$1" --skip '_expanded|bernoulli' --at-least "$2" \
        --bamako "${CARGO_TARGET_DIR:-target}/debug/bamako" --options="--cache-dir $SCRATCH/programs"
}
conform "$CORPUS/onnx-node" 694
conform "$SCRATCH/onnx-newest" 1153

# More operators and forms against ONNX Runtime's results, at fixed sizes and within bounds. Where only the importer
# differs within bounds, the host is enough.
"$python" board-tests/scripts/onnx_runtime_cases/write_cases.py "$SCRATCH/onnx-runtime"
run=("$python" board-tests/scripts/run_cases.py "$SCRATCH/onnx-runtime" --bamako "${CARGO_TARGET_DIR:-target}/debug/bamako")
"${run[@]}" --device host --at-least 167
"$intel/run" "${run[@]}" --skip '^(QLinear|QGemm|QAtt|QEmbed|Quant|Dequant|Grid|Col2Im|Deform).*-bounded' --at-least 141 \
    --options="--cache-dir $SCRATCH/programs"
