#!/usr/bin/env bash
# Copies the header, the libraries that Cargo built and the pkg-config file into PREFIX.
# usage: install.sh BUILT PREFIX      such as `install.sh target/release /usr/local`
set -euo pipefail
[ $# = 2 ] || { echo "usage: install.sh BUILT PREFIX" >&2 && exit 2; }
here=$(dirname "$0")
install -D -m 755 "$1/libbamako.so" "$2/lib/libbamako.so.1"
ln -sf libbamako.so.1 "$2/lib/libbamako.so"
install -D -m 644 -t "$2/lib" "$1/libbamako.a"
install -D -m 644 -t "$2/lib/pkgconfig" "$here/bamako.pc"
install -D -m 644 -t "$2/include" "$here/include/bamako.h"
