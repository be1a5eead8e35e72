# shellcheck shell=bash
# Bounded dimensions: one plan at several sizes against ONNX Runtime, and the operators' cases with an axis loosened.
need_corpus
cargo build -q --locked --workspace --bins
python=$CORPUS/venv/bin/python bamako=${CARGO_TARGET_DIR:-target}/debug/bamako scripts=board-tests/scripts
"$(lab intel)/run" "$python" $scripts/bounded/one_plan.py --bamako "$bamako" --cache-dir "$SCRATCH/programs" \
    minilm="$CORPUS/models/minilm_l6_f32/model.onnx" ppocr="$CORPUS/models/ppocr_v4_det_f32/model.onnx"

"$python" $scripts/tflite_cases/generate.py "$SCRATCH/fixed"
"$python" $scripts/bounded/loosen.py "$SCRATCH/fixed" "$SCRATCH/loose"
"$python" $scripts/bounded/loosen.py "$CORPUS/onnx-node" "$SCRATCH/loose"
# docs/sizes.md says how the first two differ. The rest cut the axis into a fixed number of parts, or expect NumPy's seed.
differs='^squeeze-|^bilinear-u?int|^split-|^unpack-|^depth_to_space|depthtospace.*axis1|bernoulli|_expanded'
"$python" $scripts/run_cases.py "$SCRATCH/loose" --bamako "$bamako" --device host --skip "$differs" --at-least 914
