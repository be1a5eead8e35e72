#!/usr/bin/env bash
# What the plugins' tests need: the C headers of both hosts in FOLDER/include, and an old LiteRT in FOLDER/env.
#   setup-plugins.sh FOLDER && FOLDER/env/bin/python -c 'import tflite_runtime'
. "$(dirname "$0")/common.sh"
begin "${1:-}"
need apt-get micromamba python3
work=$PREFIX/work
rm -rf "$work" "${PREFIX:?}/include"
mkdir -p "$work" "$PREFIX/include"

micromamba create -q -y -p "$work/onnxruntime" -c conda-forge --no-deps 'onnxruntime-cpp=1.24.2=*_cpu'
cp "$work"/onnxruntime/include/onnxruntime/core/session/onnxruntime_{,ep_}c_api.h "$PREFIX/include"

# No wheel or package has LiteRT's headers, but Mesa's source carries those of TensorFlow 2.13.
apt_state "$work/apt" amd64 "deb-src trixie-backports"
(cd "$work" && papt source --download-only mesa/trixie-backports)
tar -xf "$work"/mesa_*.orig.tar.xz -C "$PREFIX/include" --strip-components=2 --wildcards 'mesa-*/include/tensorflow'

# This release was built for NumPy 1.
python3 -m venv --clear "$PREFIX/env"
"$PREFIX/env/bin/pip" -q --disable-pip-version-check install --no-compile tflite-runtime==2.14.0 numpy==1.26.4
rm -rf "$work"
finish
