# shellcheck shell=bash
# The base crates on the oldest Rust, and for the targets that nothing here can run.
# Runs beside the other steps.
cargo=$(lab rust-cross)/cargo msrv=$(lab shipping)/msrv/bin
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-target}/cross

# Rust 1.88 gets a workspace of those three alone, which also shows that they inherit nothing.
mkdir "$SCRATCH/base"
cp -R Cargo.lock core kernels runtime "$SCRATCH/base"
printf '[workspace]\nresolver = "3"\nmembers = ["core", "kernels", "runtime"]\n' > "$SCRATCH/base/Cargo.toml"
PATH=$msrv:$PATH "$msrv/cargo" check -q --manifest-path "$SCRATCH/base/Cargo.toml" -p bamako

needs=$(cargo tree --locked -p bamako --no-default-features -e normal --depth 1 --prefix none | cut -d' ' -f1 | xargs)
[ "$needs" = 'bamako bamako-core bytemuck cl-sys half libloading spin' ]

"$cargo" check -q --locked -p bamako --target aarch64-linux-android
RUSTC_BOOTSTRAP=1 "$cargo" build -q --locked -p bamako-kernels -Zbuild-std=core \
    --config 'profile.dev.package.bamako-kernels.opt-level=0' --config 'profile.dev.package.bamako-core.opt-level=0' \
    --target aarch64-unknown-none --target thumbv7em-none-eabihf
RUSTC_BOOTSTRAP=1 "$cargo" check -q --locked -p bamako -Zbuild-std=std --target armv7-unknown-linux-gnueabihf
