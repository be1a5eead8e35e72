# shellcheck shell=bash
# The library crates' public API against each release's, and its example `embedded`, which is a package of its own.
# Runs beside the other steps.
need_releases
built=${CARGO_TARGET_DIR:-target}
# The lab's toolchain has a fixed version, and so has the JSON that its rustdoc writes.
board-tests/scripts/compatibility/rust_api.py "$(lab rust-cross)/cargo" "$built/api" . "${RELEASES[@]}"

for release in "${RELEASES[@]}"; do
    package=$release/examples/embedded
    sed -i -e "s|\.\./\.\./|$PWD/|" -e 's/^name = "embedded"/name = "release-embedded"/' "$package/Cargo.toml"
    cp Cargo.lock "$package"
    # The step `outside` has built today's crates in that folder.
    cargo check -q --manifest-path "$package/Cargo.toml" --target-dir "$built/outside"
done
