# shellcheck shell=bash
# The kernels on devices that PoCL cannot stand in for: half and dot product arithmetic, and Mesa's compiler for Mali.
cargo build -q --locked --workspace --bins
built=${CARGO_TARGET_DIR:-target}/debug
"$(lab intel)/run" "$built/bamako-board-tests" --jobs 2 conv_tiles/f16 conv_tiles/i8 conv_tiles/u8
"$(lab intel)/run" cargo test -q --locked --workspace --test kernels -- --ignored the_mali_tiles

lab mali > /dev/null
check() { board-tests/scripts/mali_check.py "$@" > "$SCRATCH/mali-$2.txt" || { cat "$SCRATCH/mali-$2.txt" && false; }; }
variants=("$built/bamako-board-tests" --launch-variants --in-process)
check --gpu g52 -- "${variants[@]}" &
on_g52=$!
check --gpu g610 -- "${variants[@]}"
wait $on_g52
# Mesa's compiler can log a fault and still report success, above all for Midgard.
check --gpu g31 --faults-only -- "${variants[@]}" &
on_g31=$!
check --gpu t860 --faults-only -- "${variants[@]}"
wait $on_g31
check --gpu g610 --main '^conv_2x8' -- "${variants[@]}" conv_tiles/f32 conv_tiles/f16 conv_tiles/i8

need_corpus
for model in mobilenet_v2_f32/model.onnx mobilenet_v2_i8/model.tflite; do
    check --gpu g610 -- "$built/bamako" bench "$CORPUS/models/$model" --runs 1 --no-cache
done

# A plan for either driver has no dot product, so its bytes take more registers.
"$built/bamako" compile "$CORPUS/models/mobilenet_v1_025_u8/model.tflite" --target g610 --output "$SCRATCH/bytes.plan"
check --gpu g610 -- "$built/bamako" bench "$SCRATCH/bytes.plan" --runs 1 --no-cache
