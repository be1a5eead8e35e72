#!/usr/bin/env bash
# Debian's arm64 build of Mesa's OpenGL ES driver for Mali, with its fake kernel driver, for programs under qemu-user.
# Shaders compile and dispatch; NOTHING executes.
#   FOLDER/run GPU PROGRAM...   GPU is t860, g31, g52, g610, or a PAN_GPU_ID
. "$(dirname "$0")/common.sh"
begin "${1:-}"
need apt-get dpkg-deb qemu-aarch64 aarch64-linux-gnu-gcc
rm -rf "$PREFIX/root"
apt_state "$PREFIX/apt" arm64 "deb trixie" "deb trixie-backports"
papt install -d libegl1 libgles2 {libegl-mesa0,libgbm1,mesa-libgallium,mesa-drm-shim}/trixie-backports
unpack_debs "$PREFIX/root"
rm -rf "$PREFIX/apt"
aarch64-linux-gnu-gcc -shared -fPIC -o "$PREFIX/libfake-fence.so" "$HERE/fake-fence.c"

cat > "$PREFIX/run" <<'RUN'
#!/usr/bin/env bash
# Statistics go to stderr, one line for each compiled shader.
set -eu
P=$(cd "$(dirname "$0")" && pwd)
LIB=$P/root/usr/lib/aarch64-linux-gnu
case ${1:?usage: run GPU PROGRAM...} in
    t860) id=860 ;; g31) id=7093 ;; g52) id=7212 ;; g610) id=a867 ;; *) id=$1 ;;
esac
shift
export PAN_GPU_ID=$id MESA_SHADER_CACHE_DISABLE=true GBM_BACKENDS_PATH=$LIB/gbm
export BIFROST_MESA_DEBUG=${BIFROST_MESA_DEBUG-shaderdb} MIDGARD_MESA_DEBUG=${MIDGARD_MESA_DEBUG-shaderdb}
export __EGL_VENDOR_LIBRARY_FILENAMES=$P/root/usr/share/glvnd/egl_vendor.d/50_mesa.json
exec qemu-aarch64 -cpu "${QEMU_CPU:-cortex-a53}" -L "$P/root" -E "LD_LIBRARY_PATH=$LIB" \
    -E "LD_PRELOAD=$LIB/libpanfrost_noop_drm_shim.so:$P/libfake-fence.so" "$@"
RUN
chmod +x "$PREFIX/run"
finish
