# shellcheck shell=bash
# The installed C library: its features, and the example as C and C++, under a leak checker and for aarch64.
for features in "" operators; do
    cargo clippy -p bamako-capi --no-default-features --features "$features" --locked -- -D warnings
done

need_corpus
apt_install cmake make g++-aarch64-linux-gnu
cargo build -q --locked --workspace --bins --lib
built=${CARGO_TARGET_DIR:-target}/debug work=$SCRATCH/capi case=$CORPUS/models/mobilenet_v1_025_u8
example=runtime/capi/examples/classify.c strict=(-Wall -Wextra -pedantic -Werror)
runtime/capi/install.sh "$built" "$work"
objdump -p "$work/lib/libbamako.so" | grep -E 'SONAME +libbamako.so.1$'
nm -D --defined-only --format=just-symbols "$work/lib/libbamako.so" | sort > "$work/symbols"
grep -oE '^\w.*\bbamako_\w+' "$work/include/bamako.h" | grep -oE 'bamako_\w+' | sort | diff - "$work/symbols"

best=$("$CORPUS/venv/bin/python" -c 'import numpy, sys
numpy.load(sys.argv[1] + "/input_0.npy").tofile(sys.argv[2])
print(numpy.load(sys.argv[1] + "/output_0.npy").argmax())' "$case" "$work/input")
classifies() { "$@" "$work/input" | grep "^class $best,"; }

cmake -S runtime/capi/examples -B "$work/cmake" -DCMAKE_PREFIX_PATH="$work" > /dev/null
cmake --build "$work/cmake" > /dev/null
classifies "$work/cmake/classify" "$case/model.tflite"

# The driver's compiler leaks, so those of its blocks are let pass. The fake driver's tests count OpenCL's objects.
c++ -x c++ -std=c++11 "${strict[@]}" -fsanitize=leak -I "$work/include" $example -x none "$work/lib/libbamako.a" \
    -lpthread -ldl -lm -o "$work/checked"
printf 'leak:%s\n' libLLVM libclang-cpp > "$work/driver-leaks"
LSAN_OPTIONS=suppressions=$work/driver-leaks:print_suppressions=0 "$work/checked" "$case/model.tflite" "$work/input" \
    > "$work/checked.txt"
grep "^class $best," "$work/checked.txt"

# A board's usual build: the plan-only library, with a plan from the workstation.
target=aarch64-unknown-linux-gnu cross=${CARGO_TARGET_DIR:-target}/capi
"$(lab rust-cross)/cargo" build -q --locked -p bamako-capi --no-default-features --target $target --target-dir "$cross"
"$built/bamako" compile "$case/model.tflite" --target g610 --output "$work/model.plan"
for language in c99 c++11; do
    aarch64-linux-gnu-g++ -x "${language%??}" -std=$language "${strict[@]}" -DPLANS_ONLY -I "$work/include" $example \
        -x none "$cross/$target/debug/libbamako.a" -lpthread -ldl -lm -o "$work/aarch64-$language"
done
"$(lab arm64)/run" g610 "$work/aarch64-c99" "$work/model.plan" "$work/input" 2>&1 | grep -F 'on Mali-G610'
