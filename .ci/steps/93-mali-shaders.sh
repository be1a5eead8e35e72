# shellcheck shell=bash
# Mesa's compiler builds the shader of every kernel case, and those of two networks, for four kinds of Mali.
lab mali-gles > /dev/null
cargo build -q --locked --workspace --bins
built=${CARGO_TARGET_DIR:-target}/debug
for gpu in t860 g31 g52 g610; do
    shaders=$SCRATCH/shaders-$gpu
    "$built/bamako-board-tests" --write-shaders "$shaders" --target $gpu
    if [ -x ../shared/corpus/prepare ]; then
        need_corpus
        for network in {resnet18,mobilenet_v2}-{f32,f16}; do
            "$built/bamako" compile "$CORPUS/models/${network%-*}_f32/model.onnx" --api gles --target $gpu \
                --precision "${network#*-}" --output "$shaders/$network.plan" > /dev/null
        done
    fi
    board-tests/scripts/mali_shaders.py --gpu $gpu "$shaders"/*
    rm -r "$shaders"
done
