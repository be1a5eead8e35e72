# shellcheck shell=bash
# bamako.hpp under strict warnings, and the manual's CMake project against the Debian packages for amd64 and arm64.
apt_install cmake make g++-aarch64-linux-gnu
cargo build -q --locked --workspace --bins --lib
built=$(realpath "${CARGO_TARGET_DIR:-target}/debug") intel=$(lab intel)/run work=$SCRATCH/cpp
model=examples/embedded/edges.onnx plan=board-tests/tests/fixtures/format-1.plan
strict=(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wsign-conversion -Wold-style-cast -Wcast-qual -Wundef
    -Wzero-as-null-pointer-constant -Werror)
export DPKG_DEB_COMPRESSOR_TYPE=none
mkdir -p "$work/project"

for dialect in "-std=c++17 -fno-exceptions -fno-rtti" -std=c++20; do
    # shellcheck disable=SC2086 # A dialect is several flags.
    c++ $dialect "${strict[@]}" -I runtime/capi/include runtime/capi/tests/wrapper.cpp \
        -L "$built" "-Wl,-rpath,$built" -lbamako -o "$work/wrapper"
    "$intel" "$work/wrapper" $model $plan
done

package=$(runtime/capi/deb.sh "$built" "$work")
apt-get -qq --simulate install "$package" | grep '^Inst bamako '
dpkg-deb --extract "$package" "$work/amd64"
"$work/amd64/usr/bin/bamako" --version
snippets docs/cpp.md cmake > "$work/project/CMakeLists.txt"
snippets docs/cpp.md cpp > "$work/project/edges.cpp"
CXXFLAGS=${strict[*]} cmake -S "$work/project" -B "$work/amd64/build" -DCMAKE_PREFIX_PATH="$work/amd64/usr" > /dev/null
cmake --build "$work/amd64/build" > /dev/null
"$intel" "$work/amd64/build/edges" $model | grep -x '0 2 0 1 '

# The plan-only library, which the step `capi` builds too. It gets the C example, with CMake's other target.
target=aarch64-unknown-linux-gnu cross=${CARGO_TARGET_DIR:-target}/capi
"$(lab rust-cross)/cargo" build -q --locked -p bamako-capi --no-default-features --target $target --target-dir "$cross"
package=$(runtime/capi/deb.sh "$cross/$target/debug" "$work")
[ "$(dpkg-deb --field "$package" Architecture)" = arm64 ]
dpkg-deb --extract "$package" "$work/arm64"
example=$PWD/runtime/capi/examples/classify.c
sed -i -e 's/ CXX)/ C)/' -e "s|edges.cpp|$example|" -e 's/bamako::bamako/bamako::static/' "$work/project/CMakeLists.txt"
CC=aarch64-linux-gnu-gcc CFLAGS=-DPLANS_ONLY \
    cmake -S "$work/project" -B "$work/arm64/build" -DCMAKE_PREFIX_PATH="$work/arm64/usr" > /dev/null
cmake --build "$work/arm64/build" > /dev/null
head -c 8 /dev/zero > "$work/frame"
"$(lab arm64)/run" g610 "$work/arm64/build/edges" $plan "$work/frame" 2>&1 | grep -F 'on Mali-G610'

read -ra flags < <(PKG_CONFIG_LIBDIR=$work/arm64/usr/lib/aarch64-linux-gnu/pkgconfig pkg-config --cflags --libs bamako)
aarch64-linux-gnu-gcc -DPLANS_ONLY "$example" "${flags[@]}" -o "$work/arm64/shared"
