# shellcheck shell=bash
# OpenGL ES on llvmpipe, with no OpenCL in reach: the corpus's float models, and random graphs.
cargo clippy -p bamako-gles --no-default-features --locked -- -D warnings
cargo clippy -p bamako-cli --no-default-features --locked -- -D warnings

need_corpus
cargo build -q --locked --workspace --bins
bamako=${CARGO_TARGET_DIR:-target}/debug/bamako python=$CORPUS/venv/bin/python
export BAMAKO_OPENCL_LIBRARY=$SCRATCH/no-opencl.so BAMAKO_CACHE_DIR=$SCRATCH/programs
if "$bamako" devices &> "$SCRATCH/devices.txt"; then echo "error: OpenCL is still in reach" >&2 && exit 1; fi
grep -F -e '--api gles' "$SCRATCH/devices.txt"
export BAMAKO_API=gles

run=("$python" board-tests/scripts/run_cases.py "$CORPUS/models" --bamako "$bamako")
"${run[@]}" --filter '_f(32|16)$' --at-least 12
"${run[@]}" --filter '^(resnet18|mobilenet_v2)_f32$' --at-least 2 --options='--precision f16' \
    --tolerance '{"rel_l2": 2e-2, "same_top": true}'
for case in "$CORPUS"/models/*_f{32,16}; do
    inputs=()
    for input in "$case"/input_*.npy; do inputs+=(--input "$input"); done
    report=$("$bamako" inspect "$case"/model.* "${inputs[@]}" --json)
    [[ $report == *'"host_steps": 0,'* ]] || { echo "error: $case has a host step" >&2 && exit 1; }
done

# Every fourth seed is a quantized graph.
for first in 0 4; do
    "$python" ../shared/corpus/random_graphs.py "$bamako" $first 3 --modes f32,f16,plan > "$SCRATCH/gles-$first.txt" &
done
wait
cat "$SCRATCH"/gles-?.txt
[ "$(cat "$SCRATCH"/gles-?.txt | grep -c ': right$')" = 18 ]
