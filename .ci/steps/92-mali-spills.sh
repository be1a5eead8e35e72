# shellcheck shell=bash
# No kernel that a plan launches may spill, with the native build of Mesa or with Debian's, which is what a board runs.
lab mali > /dev/null
lab arm64 > /dev/null
need_corpus
cargo build -q --locked --workspace --bins
plans=$SCRATCH/mali-spills
mkdir "$plans"

# compile NAME MODEL TARGET OPTION...
compile() {
    "${CARGO_TARGET_DIR:-target}/debug/bamako" compile "$2" --target "${@:3}" --output "$plans/$1.plan" > /dev/null
}
# The input that the `embedded` example compiles its model for.
"$(lab python)/env/bin/python" -c 'import numpy, sys; numpy.save(sys.argv[1], numpy.zeros((1, 1, 3, 12), "f4"))' \
    "$plans/edges.npy"

failed=0
for gpu in g610 g52; do
    compile "$gpu-embedded" examples/embedded/edges.onnx $gpu --input "$plans/edges.npy"
    compile "$gpu-resnet8-f16" "$CORPUS/models/resnet8_f32/model.tflite" $gpu:mesa --precision f16
    compile "$gpu-resnet18-f32" "$CORPUS/models/resnet18_f32/model.onnx" $gpu:mesa
    compile "$gpu-resnet18-f16" "$CORPUS/models/resnet18_f32/model.onnx" $gpu:mesa --precision f16
    compile "$gpu-mobilenet_v2-f32" "$CORPUS/models/mobilenet_v2_f32/model.onnx" $gpu:mesa
    compile "$gpu-mobilenet_v2-f16" "$CORPUS/models/mobilenet_v2_f32/model.onnx" $gpu:mesa --precision f16
    compile "$gpu-mobilenet_v2-i8" "$CORPUS/models/mobilenet_v2_i8/model.tflite" $gpu:mesa
    for build in "" --debian; do
        if ! board-tests/scripts/mali_check.py --gpu $gpu $build --plan "$plans/$gpu"-*.plan > "$plans/table.txt"; then
            echo "With --gpu $gpu $build:" && cat "$plans/table.txt"
            failed=1
        fi
    done
done
[ $failed = 0 ]
