# shellcheck shell=bash
# The runtime's features, which a workspace-wide build would unify, and its examples.
cargo clippy -p bamako --all-targets --no-default-features --locked -- -D warnings
cargo clippy -p bamako --all-targets --features streamline,linked --locked -- -D warnings
cargo test -p bamako --lib --features streamline --locked
cargo run -q --locked --example functions | grep -xF '..##....##..'
cargo run -q --locked --example custom_kernel | grep -xF 'above 191: 25%'
cargo run -q --locked -p bamako-examples --features linked --example shared_context | grep -F '[0.0, 0.0, 0.0, 1.0, 2.0]'

# A program holds only the kernels of the operators that it names.
functions=${CARGO_TARGET_DIR:-target}/debug/examples/functions
grep -qaF "$(head -1 kernels/src/conv/conv.cl)" "$functions"
for other in pool/pool depthwise/depthwise; do
    if grep -qaF "$(head -1 "kernels/src/$other.cl")" "$functions"; then echo "error: $other.cl is linked" >&2 && exit 1; fi
done
