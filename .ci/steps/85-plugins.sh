# shellcheck shell=bash
# The LiteRT delegate and the ONNX Runtime provider, in their real hosts.
need_corpus
lab=$(lab plugins) intel=$(lab intel)/run scripts=$PWD/board-tests/scripts
python=$CORPUS/venv/bin/python old_python=$lab/env/bin/python
BAMAKO_LIBRARIES=$(realpath -m "${CARGO_TARGET_DIR:-target}/debug")
# The steps `models` and `tflite` have built most programs into this folder.
export BAMAKO_LIBRARIES BAMAKO_CACHE_DIR=$SCRATCH/programs BAMAKO_DELEGATE_MODELS=$SCRATCH/delegate

# Asking for all tests reuses the build of the step `tests`, where naming the two crates would change its features.
cargo test -q --locked --workspace --no-run --message-format=json > "$SCRATCH/test-programs.json"
for crate in delegate onnxruntime; do
    tests=$(grep -oP "\"executable\":\"\K[^\"]*/bamako_$crate-[^\"]*" "$SCRATCH/test-programs.json")
    BAMAKO_HOST_HEADERS=$lab/include "$tests" --ignored declarations_match | tee "$SCRATCH/layout.txt"
    grep -q '^test result: ok. 1 passed' "$SCRATCH/layout.txt"
done
cargo build -q --locked --workspace --lib

# LiteRT itself refuses one of the corpus's files, so a repaired copy stands in for it.
"$python" "$scripts/tflite_cases/delegate_models.py" "$BAMAKO_DELEGATE_MODELS" --repair "$CORPUS/models/person_detect_i8"
[ -d "$SCRATCH/tflite" ] || "$python" "$scripts/tflite_cases/generate.py" "$SCRATCH/tflite"
for host in "$python" "$old_python"; do
    "$host" "$scripts/plugin_cases.py" tflite "$CORPUS/models" "$BAMAKO_DELEGATE_MODELS" --at-least 15
    # Each operator's options, as this release lays them out. The old one's Python cannot set a uint16 tensor.
    "$intel" "$host" "$scripts/plugin_cases.py" tflite "$SCRATCH/tflite" --filter='-0$' --skip uint16 --at-least 352
    PYTHONPATH=$scripts "$intel" "$host" -m unittest plugins.test_delegate
done
"$python" "$scripts/plugin_cases.py" onnx "$CORPUS/models" --at-least 8
PYTHONPATH=$scripts "$intel" "$python" -m unittest plugins.test_provider

# The pages' snippets, in a folder that has the files that they name.
mkdir -p "$SCRATCH/pages/target"
ln -s "$BAMAKO_LIBRARIES" "$SCRATCH/pages/target/release"
ln -s "$BAMAKO_DELEGATE_MODELS/whole.tflite" "$SCRATCH/pages/model.tflite"
ln -s "$PWD/examples/embedded/edges.onnx" "$SCRATCH/pages/model.onnx"
for page in litert onnxruntime; do
    awk '/^```/ { is_python = $0 == "```python"; next } is_python' "docs/$page.md" > "$SCRATCH/pages/$page-page.py"
    (cd "$SCRATCH/pages" && "$intel" "$python" "$page-page.py" 2>&1 > /dev/null | tee said.txt)
    [ "$(grep -cE '^Bamako runs ([0-9]+) of \1 nodes' "$SCRATCH/pages/said.txt")" = 2 ]
done
