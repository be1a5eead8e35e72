#!/usr/bin/env bash
# Copies Bamako into PRODUCT/vendor/bamako, and all that the product then depends on into PRODUCT/vendor/crates.
# usage: vendor.sh PRODUCT [ADD-ON...]      such as `vendor.sh ~/doorbell model`
#
# PRODUCT is a Cargo package. It gets `bamako` as a dependency, unless its manifest names a vendored crate already.
set -euo pipefail
die() { echo "error: $*" >&2 && exit 1; }
[ -f "${1:-}/Cargo.toml" ] || die "usage: vendor.sh PRODUCT [ADD-ON...], where PRODUCT has a Cargo.toml"
source=$(cd "$(dirname "$0")/../.." && pwd)
cd "$1" && shift
[ ! -e vendor/bamako ] || die "$PWD/vendor/bamako exists; remove it to vendor afresh"

crates=(core kernels runtime)
for add_on in ${1:+model} "$@"; do
    [ -f "$source/runtime/$add_on/Cargo.toml" ] || die "there is no add-on named $add_on"
    crates+=("runtime/$add_on")
done

# The copies have no workspace to inherit from, and leave their tests behind.
edits=(-e '/^\[lints\]/,/^$/d' -e '/^\[dev-dependencies\]/,/^$/d')
for key in version edition rust-version license; do
    edits+=(-e "s|^$key.workspace = true|$(grep -m1 "^$key = " "$source/Cargo.toml")|")
done
for crate in "${crates[@]}"; do
    mkdir -p "vendor/bamako/$crate"
    sed "${edits[@]}" "$source/$crate/Cargo.toml" > "vendor/bamako/$crate/Cargo.toml"
    for part in build.rs src include; do
        if [ -e "$source/$crate/$part" ]; then cp -R "$source/$crate/$part" "vendor/bamako/$crate"; fi
    done
done
cp "$source"/LICENSE-* vendor/bamako

if ! grep -q vendor/bamako Cargo.toml; then
    cargo add -q --path vendor/bamako/runtime
    if [ $# -gt 0 ]; then cargo add -q --path vendor/bamako/runtime/model; fi
    if [ -d vendor/bamako/runtime/gles ]; then cargo add -q --path vendor/bamako/runtime/gles; fi
fi
configuration=$(cargo vendor --no-delete vendor/crates)
mkdir -p .cargo
grep -qs vendored-sources .cargo/config.toml || printf '\n%s\n' "$configuration" >> .cargo/config.toml
echo "$PWD now builds with \`cargo build --offline\`"
