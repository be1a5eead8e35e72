# shellcheck shell=bash
# The example `embedded` as a product outside the checkout: vendored, built offline for aarch64, measured and run.
# Runs beside the other steps.
cargo=$(lab rust-cross)/cargo arm64=$(lab arm64) zig=$(lab shipping)/zig/bin
product=$SCRATCH/product target=aarch64-unknown-linux-gnu
CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target}/product")
export CARGO_TARGET_DIR
mkdir "$product"
cp -R Cargo.lock examples/embedded/{build.rs,edges.onnx,src} "$product"
sed 's|\.\./\.\./|vendor/bamako/|' examples/embedded/Cargo.toml > "$product/Cargo.toml"
board-tests/scripts/vendor.sh "$product" model 2> "$SCRATCH/vendor.log" || { cat "$SCRATCH/vendor.log" && exit 1; }
cd "$product" || exit
export CARGO_HOME=$SCRATCH/empty-cargo-home

"$cargo" build -q --offline --release --target $target
program=$CARGO_TARGET_DIR/$target/release/embedded
plans=("$CARGO_TARGET_DIR/$target"/release/build/embedded-*/out/model.plan)
size=$(($(stat -c %s "$program") - $(stat -c %s "${plans[0]}")))
echo "$size bytes without the plan"
[ $size -lt 600000 ]
"$arm64/run" pocl "$program" | grep -F '..##....##..'

# The plan for a G610 loads and enqueues on the Mali compiler, which executes nothing.
"$arm64/run" g610 "$program" | grep -F Mali-G610

# Not through the lab's `cargo`, whose choice of linker would win over Zig.
PATH=$zig:${cargo%/*}/toolchain/bin:$PATH cargo zigbuild -q --offline --target $target.2.31 --release
newest=$(aarch64-linux-gnu-objdump -T "$program" | grep -o 'GLIBC_[0-9.]*' | sort -V | tail -1)
echo "the build for old images needs $newest"
printf '%s\n' "$newest" GLIBC_2.31 | sort -CV
