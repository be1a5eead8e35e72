# shellcheck shell=bash
# Each release's Rust examples, built against today's crates. Those that need no file are also run.
need_releases
checkout=$PWD
CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target}")
export CARGO_TARGET_DIR

for release in "${RELEASES[@]}"; do
    # Today's workspace with the release's examples in it. Its crates keep their paths, so Cargo reuses their builds.
    mkdir "$release.workspace" && cd "$release.workspace" || exit
    cp "$checkout"/Cargo.{toml,lock} .
    ln -s "$checkout"/{core,kernels,runtime,board-tests} "$release/examples" .
    # Under their own name they would be taken for today's examples.
    sed -i 's/^name = "bamako-examples"/name = "release-examples"/' examples/Cargo.toml

    cargo build -q --workspace --examples
    "$CARGO_TARGET_DIR/debug/examples/functions" | grep -xF '..##....##..'
    "$CARGO_TARGET_DIR/debug/examples/custom_kernel" | grep -xF 'above 191: 25%'
    cargo run -q -p release-examples --features linked --example shared_context | grep -F '[0.0, 0.0, 0.0, 1.0, 2.0]'
done
