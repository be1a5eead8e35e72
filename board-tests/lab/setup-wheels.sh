#!/usr/bin/env bash
# What builds and tries the Python package.
#   FOLDER/env/bin/maturin     builds wheels
#   FOLDER/oldest/bin/python   the oldest Python that the package supports
#   FOLDER/arm64               Debian 13's arm64 Python, which runs with the libraries of the tool `arm64`
. "$(dirname "$0")/common.sh"
begin "${1:-}"
need apt-get dpkg-deb micromamba python3
rm -rf "$PREFIX/oldest" "$PREFIX/arm64"
python3 -m venv --clear "$PREFIX/env"
"$PREFIX/env/bin/pip" -q --disable-pip-version-check install --no-compile maturin==1.17.3
micromamba create -q -y -p "$PREFIX/oldest" -c conda-forge --no-pyc python=3.9

apt_state "$PREFIX/apt" arm64 "deb trixie"
papt install -d python3
unpack_debs "$PREFIX/arm64"
rm -rf "$PREFIX/apt"
finish
