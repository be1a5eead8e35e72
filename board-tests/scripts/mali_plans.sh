#!/usr/bin/env bash
# Compiles the plans whose modelled clocks mali_budget.json keeps.
# usage: mali_plans.sh BAMAKO CORPUS_MODELS FOLDER
set -euo pipefail
[ $# -eq 3 ] || { sed -n 's/^# usage/usage/p' "$0" >&2 && exit 2; }
bamako=$1 models=$2 folder=$3
board_tests=$(dirname "$0")/..

# compile NAME MODEL OPTION...
compile() { "$bamako" compile "${@:2}" --output "$folder/$1.plan" > /dev/null; }

mkdir -p "$folder"
for precision in f32 f16; do
    compile "resnet18-$precision" "$models/resnet18_f32/model.onnx" --target g610 --precision $precision
    compile "mobilenet_v2-$precision" "$models/mobilenet_v2_f32/model.onnx" --target g610 --precision $precision
done
compile mobilenet_v2-i8 "$models/mobilenet_v2_i8/model.tflite" --target g610
compile mobilenet_v2-i8-mesa "$models/mobilenet_v2_i8/model.tflite" --target g610:mesa

"$("$board_tests/lab/tool" python)/env/bin/python" -B "$board_tests/peers/make_models.py" "$folder" detector
compile detector-f16 "$folder/detector.onnx" --target g610 --precision f16
