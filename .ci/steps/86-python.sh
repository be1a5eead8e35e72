# shellcheck shell=bash
# The Python package, outside the checkout: each way to install it, its tests, its manual, and its wheel for aarch64.
# Runs beside the other steps.
checkout=$PWD work=$SCRATCH/python intel=$(lab intel)/run python=$(lab python)/env/bin/python wheels=$(lab wheels)
PATH=$(lab rust-cross)/toolchain/bin:$PATH
CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target}/cross")
unoptimised=(--profile dev --config=profile.dev.package.bamako-{core,kernels}.opt-level=0 --compression-level 1)
export CARGO_TARGET_DIR MATURIN_PEP517_ARGS=${unoptimised[*]} BAMAKO_CACHE_DIR=$work/programs
export PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1
mkdir "$work"

# fresh NAME PYTHON REQUIREMENT...: makes a fresh virtual environment, which shares only the lab's pip.
fresh() {
    "$2" -m venv --without-pip "$work/$1"
    "$python" -m pip --python "$work/$1/bin/python" install --no-compile "${@:3}"
}

# Git goes first, since its new files make Cargo compile. The two builds after it then have nothing to do, and so the
# commit must hold any changes that the checkout has.
snapshot=$(git stash create)
fresh git "$python" "git+file://$checkout@${snapshot:-$(git rev-parse HEAD)}#subdirectory=runtime/python"
fresh folder "$python" runtime/python
"$python" -m pip wheel --no-deps --wheel-dir "$work" runtime/python
fresh wheel "$wheels/oldest/bin/python" "$work"/bamako-*_x86_64.whl 'numpy==1.19.*'

"$python" -m pip install --no-compile --no-deps --target "$work/package" "$work"/bamako-*_x86_64.whl
"$python" -m pip install --no-compile --target "$work/pytest" pytest==9.2.0
PYTHONPATH=$work/package:$work/pytest "$intel" "$python" -m pytest -q -p no:cacheprovider runtime/python/tests

snippets docs/python.md python > "$work/manual.py"
cp examples/embedded/edges.onnx "$work"
(cd "$work" && "$intel" wheel/bin/python manual.py > /dev/null)

# The README's three lines, on a real model.
need_corpus
case=$CORPUS/models/anomaly_i8
cp "$case/model.tflite" "$work" && cp "$case/input_0.npy" "$work/input.npy"
snippets README.md python > "$work/readme.py"
echo "numpy.testing.assert_allclose(scores.astype(int), numpy.load('$case/output_0.npy'), atol=1)" >> "$work/readme.py"
for name in git folder wheel; do
    (cd "$work" && "$intel" $name/bin/python readme.py && "$intel" $name/bin/bamako verify edges.onnx)
done
PYTHONPATH=$work/package "$intel" "$CORPUS/venv/bin/python" runtime/python/tests/through_plugins.py "$case"

arm64=$(lab arm64) zig=$(lab shipping)/zig/bin
PATH=$zig:$PATH "$wheels/env/bin/maturin" build -q -m runtime/python/Cargo.toml "${unoptimised[@]}" --out "$work" \
    --target aarch64-unknown-linux-gnu --zig --compatibility manylinux2014
libraries=usr/lib/aarch64-linux-gnu
emulated=("$arm64/run" pocl -E "LD_LIBRARY_PATH=$arm64/root/$libraries:$wheels/arm64/$libraries")
cd "$work" || exit
"${emulated[@]}" "$wheels/arm64/usr/bin/python3" -m venv --without-pip board
# The host's pip stands in for the board's, which would take minutes to emulate.
"$python" -m pip install --no-compile --only-binary :all: --platform manylinux2014_aarch64 --python-version 3.13 \
    --target board/lib/python3.13/site-packages bamako-*_aarch64.whl
"${emulated[@]}" board/bin/python readme.py
