#!/usr/bin/env bash
# Copies the headers, the libraries that Cargo built, and the files for pkg-config and CMake into PREFIX.
# usage: install.sh BUILT PREFIX [TRIPLET]      such as `install.sh target/release /usr/local`
#
# With a TRIPLET, such as aarch64-linux-gnu, the libraries go into PREFIX/lib/TRIPLET, as they do on Debian.
set -euo pipefail
[ $# = 2 ] || [ $# = 3 ] || { echo "usage: install.sh BUILT PREFIX [TRIPLET]" >&2 && exit 2; }
here=$(dirname "$0") libraries=$2/lib${3:+/$3}
install -D -m 755 "$1/libbamako.so" "$libraries/libbamako.so.1"
ln -sf libbamako.so.1 "$libraries/libbamako.so"
install -D -m 644 -t "$libraries" "$1/libbamako.a"
install -D -m 644 -t "$libraries/pkgconfig" "$here/bamako.pc"
if [ $# = 3 ]; then sed -i -e 's|^prefix=.*|&/..|' -e "s|^libdir=.*|&/$3|" "$libraries/pkgconfig/bamako.pc"; fi
install -D -m 644 -t "$libraries/cmake/bamako" "$here"/cmake/*.cmake
install -D -m 644 -t "$2/include" "$here"/include/bamako.{h,hpp}
