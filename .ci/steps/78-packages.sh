# shellcheck shell=bash
# Outside the checkout, a model runs from the crates that `cargo package` makes, and from `cargo install --git`.
checkout=$PWD intel=$(lab intel)/run
CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target}")
export CARGO_TARGET_DIR
run_model() { "$intel" "$1" verify "$checkout/examples/embedded/edges.onnx" --no-cache; }

rm -rf "$CARGO_TARGET_DIR/package"
cargo package -q --no-verify --allow-dirty -p bamako -p bamako-core -p bamako-kernels -p bamako-model \
    -p bamako-gles -p bamako-cli
mkdir "$SCRATCH/crates" && cd "$SCRATCH/crates" || exit
for crate in "$CARGO_TARGET_DIR"/package/*.crate; do tar -xf "$crate"; done
patches=()
for name in bamako bamako-core bamako-kernels bamako-model bamako-gles; do
    patches+=(--config "patch.crates-io.$name.path='$(echo "$PWD/$name"-[0-9]*)'")
done
cp "$checkout/Cargo.lock" bamako-cli-*/
# A folder of its own for programs would cost a second build, so the workspace's `bamako` is linked again at the end.
(cd bamako-cli-* && cargo build -q "${patches[@]}")
run_model "$CARGO_TARGET_DIR/debug/bamako"

# In a kept build folder, Cargo takes an earlier commit's libraries for this one's. A harmless setting that follows the
# commit tells them apart, in the crate on which all our others depend.
commit=$(git -C "$checkout" rev-parse HEAD)
cargo install -q --debug --locked --git "file://$checkout" --root "$SCRATCH/installed" bamako-cli \
    --config "profile.dev.package.bamako-core.codegen-units=$((16#${commit:0:4} + 1))"
run_model "$SCRATCH/installed/bin/bamako"
cd "$checkout" && cargo build -q --locked --workspace --bins
