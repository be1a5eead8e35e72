#!/usr/bin/env bash
# Makes a Debian package of what install.sh installs, and of the `bamako` command if BUILT has it. It prints the file.
# usage: deb.sh BUILT [FOLDER]      such as `deb.sh target/aarch64-unknown-linux-gnu/release`
#
# The package is for the library's architecture, amd64 or arm64, and needs that one's binutils.
# DEBFULLNAME and DEBEMAIL name its maintainer, and DPKG_DEB_COMPRESSOR_TYPE replaces xz.
set -euo pipefail
die() { echo "error: $*" >&2 && exit 1; }
[ $# = 1 ] || [ $# = 2 ] || { echo "usage: deb.sh BUILT [FOLDER]" >&2 && exit 2; }
here=$(dirname "$0") built=$1 folder=${2:-.}
[ -f "$built/libbamako.so" ] || die "$built has no libbamako.so; build the package bamako-capi first"

case $(LC_ALL=C readelf --file-header "$built/libbamako.so") in
    *X86-64*) architecture=amd64 triplet=x86_64-linux-gnu ;;
    *AArch64*) architecture=arm64 triplet=aarch64-linux-gnu ;;
    *) die "$built/libbamako.so is neither for amd64 nor for arm64" ;;
esac
command -v "$triplet-strip" > /dev/null || die "please install binutils-${triplet/_/-}"

umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root
"$here/install.sh" "$built" "$root/usr" "$triplet"
install -D -m 644 -t "$root/usr/share/doc/bamako" "$here"/../../LICENSE-*
echo "Bamako is under the MIT or the Apache-2.0 licence, at your choice. Both are in this folder." \
    > "$root/usr/share/doc/bamako/copyright"
programs=("$root/usr/lib/$triplet/libbamako.so.1")
chmod 644 "${programs[0]}"
if [ -f "$built/bamako" ]; then
    install -D -t "$root/usr/bin" "$built/bamako"
    programs+=("$root/usr/bin/bamako")
fi
"$triplet-strip" --strip-unneeded "${programs[@]}"

version=$(sed -n 's/^Version: //p' "$here/bamako.pc")
glibc=$(readelf --version-info "${programs[@]}" | grep -oE 'GLIBC_[0-9.]+' | sort -V | tail -1)
size=$(du -sk --apparent-size "$root" | cut -f1)
mkdir "$root/DEBIAN"
cat > "$root/DEBIAN/control" << CONTROL
Package: bamako
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-The authors of Bamako}${DEBEMAIL:+ <$DEBEMAIL>}
Installed-Size: $size
Depends: libc6 (>= ${glibc#GLIBC_}), libgcc-s1
Suggests: opencl-icd
Section: libs
Priority: optional
Description: neural networks on Arm Mali GPUs, through OpenCL
 Bamako compiles TFLite and ONNX models into plans, and runs those on any
 OpenCL 1.2 device. This package has its library, the headers for C and C++,
 and the files for CMake and pkg-config.
CONTROL
echo "libbamako 1 bamako (>= $version)" > "$root/DEBIAN/shlibs"
echo "activate-noawait ldconfig" > "$root/DEBIAN/triggers"

mkdir -p "$folder"
package=$folder/bamako_${version}_$architecture.deb
# Ubuntu would choose zstd, which Debian 11 cannot unpack.
dpkg-deb --root-owner-group -Z"${DPKG_DEB_COMPRESSOR_TYPE:-xz}" --build "$root" "$package" > /dev/null
echo "$package"
