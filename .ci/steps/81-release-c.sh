# shellcheck shell=bash
# Both C libraries against each release's headers: symbols, declarations, and the release's programs on today's library.
need_releases
cargo build -q --locked --workspace --bins --lib
built=$(realpath "${CARGO_TARGET_DIR:-target}/debug") intel=$(lab intel)/run
compare=board-tests/scripts/compatibility/c_api.py
link=(-L "$built" "-Wl,-rpath,$built")

objdump -p "$built/libbamako.so" | grep -E 'SONAME +libbamako.so.1$'
head -c 4 /dev/zero > "$SCRATCH/one-pixel"
for release in "${RELEASES[@]}"; do
    capi=$release/runtime/capi nnapi=$release/runtime/nnapi
    $compare "$capi/include/bamako.h" runtime/capi/include/bamako.h "$built/libbamako.so"
    $compare "$nnapi/include/NeuralNetworks.h" runtime/nnapi/include/NeuralNetworks.h "$built/libneuralnetworks.so"

    cc -std=c99 -I "$nnapi/include" "$nnapi/examples/add.c" "${link[@]}" -lneuralnetworks -o "$release/add"
    "$intel" "$release/add" | grep -x '0 22 33'
    cc -std=c99 -I "$capi/include" "$capi/examples/classify.c" "${link[@]}" -lbamako -o "$release/classify"
    "$intel" "$release/classify" "$release/examples/embedded/edges.onnx" "$SCRATCH/one-pixel" | grep '^class 0,'

    # The example passes no options. These pass structs of the release's size, which a later library must still take.
    for test in networks operators; do
        cc -std=c99 -pthread -I "$capi/include" "$capi/tests/$test.c" "${link[@]}" -lbamako -o "$release/$test"
        "$intel" "$release/$test" "$release"/{examples/embedded/edges.onnx,board-tests/tests/fixtures/format-1.plan} \
            "$(mktemp -d -p "$SCRATCH")"
    done
done

need_corpus
case=$CORPUS/models/mobilenet_v1_025_u8
best=$("$CORPUS/venv/bin/python" -c 'import numpy, sys
numpy.load(sys.argv[1] + "/input_0.npy").tofile(sys.argv[2])
print(numpy.load(sys.argv[1] + "/output_0.npy").argmax())' "$case" "$SCRATCH/release-input")
for release in "${RELEASES[@]}"; do
    "$intel" "$release/classify" "$case/model.tflite" "$SCRATCH/release-input" | grep "^class $best,"
done
