#!/usr/bin/env bash
# Gathers the peers into FOLDER (about 45 MB), which can then be copied to the machine that has the GPU:
# Arm Compute Library from Debian 13 with its runner, CLBlast, and ncnn's wheel with a Vulkan loader.
. "$(dirname "$0")/../lab/common.sh"
begin "${1:-}"
need apt-get dpkg-deb g++ python3
peers=$(cd "$(dirname "$0")" && pwd) root=$PREFIX/root
lib=$root/usr/lib/x86_64-linux-gnu
apt_state "$PREFIX/apt" amd64 "deb trixie" "deb bookworm"
(cd "$APT_DIR/cache/archives" &&
    papt download {libarm-compute43,libarm-compute-dev,libc6,libstdc++6,libgcc-s1}/trixie \
        {libclblast1,ocl-icd-libopencl1,opencl-c-headers,opencl-clhpp-headers}/bookworm \
        {libvulkan1,libegl1,libglvnd0,libopengl0,libgl1,libglx0,libgles2}/bookworm)
unpack_debs "$root"
mkdir -p "$PREFIX"/{lib,libc,vulkan}
cp -L "$lib"/{libarm_compute.so.43,libarm_compute_graph.so.43,libclblast.so.1,libOpenCL.so.1} "$PREFIX/lib/"
cp -L "$lib/libOpenCL.so.1" "$PREFIX/lib/libOpenCL.so"
cp -L "$lib"/{ld-linux-x86-64.so.2,libc.so.6,libm.so.6,libdl.so.2,libpthread.so.0,librt.so.1,libstdc++.so.6,libgcc_s.so.1} "$PREFIX/libc/"
# NVIDIA's Vulkan driver starts only where it finds the GL dispatch libraries.
cp -L "$lib"/{libvulkan.so.1,libEGL.so.1,libGLdispatch.so.0,libOpenGL.so.0,libGL.so.1,libGLX.so.0,libGLESv2.so.2} "$PREFIX/vulkan/"
"$peers/fetch_ncnn.sh" "$PREFIX"
g++ -O1 -std=c++17 -w -I"$root/usr/include" -I"$root/usr/include/x86_64-linux-gnu" "$peers/run_acl.cpp" -o "$PREFIX/run_acl" \
    "$PREFIX"/lib/libarm_compute{_graph,}.so.43 -ldl -Wl,--allow-shlib-undefined
cat > "$PREFIX/acl" <<'RUN'
#!/usr/bin/env bash
# The library needs glibc 2.38; an older system goes through the copy in libc/.
P=$(cd "$(dirname "$0")" && pwd)
minor=$(getconf GNU_LIBC_VERSION | cut -d. -f2)
((minor >= 38)) && LD_LIBRARY_PATH=$P/lib:${LD_LIBRARY_PATH:-} exec "$P/run_acl" "$@"
exec "$P/libc/ld-linux-x86-64.so.2" --library-path "$P/libc:$P/lib" "$P/run_acl" "$@"
RUN
chmod +x "$PREFIX/acl"
rm -rf "$root" "$PREFIX/apt"
finish
