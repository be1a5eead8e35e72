# shellcheck shell=bash
# The camera example, on photos that ffmpeg turned into NV12, and its crops beside OpenCV's.
need_corpus
apt_install ffmpeg libclang-dev
cargo build -q --locked --workspace --bins --lib
with_v4l2=(--locked --workspace --features bamako-examples/v4l2 --example camera)
cargo clippy "${with_v4l2[@]}" -- -D warnings
cargo build -q "${with_v4l2[@]}"
built=${CARGO_TARGET_DIR:-target}/debug intel=$(lab intel)/run
classifier=$CORPUS/models/mobilenet_v1_025_f32/model.tflite
labels=../shared/corpus/labels/imagenet_1001.txt
camera=("$built/examples/camera" "$CORPUS/models/ssd_mobilenet_v1_u8/model.tflite" "$classifier" "$labels" 600 400)

"$intel" "$(lab python)/env/bin/python" board-tests/scripts/compare_crops.py "$built/bamako" "$CORPUS/photos/coffee.png"

for name in coffee chelsea camera; do
    ffmpeg -nostdin -v error -i "$CORPUS/photos/$name.png" -s 600x400 -pix_fmt nv12 -f rawvideo "$SCRATCH/$name.nv12"
done

# Each frame must get boxes with classes of its own. The fifth differs from the first, whose buffer it takes.
cat "$SCRATCH"/{coffee,chelsea,camera,coffee,chelsea}.nv12 > "$SCRATCH/frames"
"$intel" "${camera[@]}" "$SCRATCH/pages.png" < "$SCRATCH/frames" | tee "$SCRATCH/pages.txt"
boxes_of() { awk -v frame="$1" '/^frame/ { shown = $2 == frame; next } shown' "$SCRATCH/pages.txt"; }
boxes_of 0 | grep ': espresso'
boxes_of 1 | grep -E ': .*(cat|tabby)'
boxes_of 2 | grep ' at ('
diff <(boxes_of 0 && boxes_of 1) <(boxes_of 3 && boxes_of 4)

# The same through dma-bufs, with the fake driver as an RK3588 and a stand-in heap.
mkdir "$SCRATCH/g610"
cp "$built/libbamako_fake_driver.so" "$SCRATCH/g610/libOpenCL.so.1"
cat > "$SCRATCH/g610/settings.json" << 'JSON'
{"forward": true, "no_platform": false, "times": [], "noise": 0, "real_time": false, "stalled": false, "faults": [],
 "device": {"name": "Mali-G610", "version": "OpenCL 2.1 v1.g6p0", "compute_units": 4,
            "extensions": "cl_arm_import_memory cl_arm_import_memory_host cl_arm_import_memory_dma_buf"}}
JSON
gcc -shared -fPIC -o "$SCRATCH/heap.so" board-tests/lab/fake-heap.c
on_rk3588=("$intel" env BAMAKO_OPENCL_LIBRARY="$SCRATCH/g610/libOpenCL.so.1")
"${on_rk3588[@]}" LD_PRELOAD="$SCRATCH/heap.so" \
    "${camera[@]}" "$SCRATCH/dma.png" --frames "$SCRATCH/frames" --heap /dev/null | diff - "$SCRATCH/pages.txt"
cmp "$SCRATCH/pages.png" "$SCRATCH/dma.png"

# And from a stand-in V4L2 device, through the multi-planar API and the single-planar one.
gcc -shared -fPIC -o "$SCRATCH/camera.so" board-tests/lab/fake-camera.c
for api in FAKE_CAMERA_MULTI FAKE_CAMERA_SINGLE; do
    "${on_rk3588[@]}" LD_PRELOAD="$SCRATCH/camera.so" FAKE_CAMERA_FRAMES="$SCRATCH/frames" $api=1 \
        "${camera[@]}" "$SCRATCH/$api.png" --video /dev/null --count 5 | diff - "$SCRATCH/pages.txt"
    cmp "$SCRATCH/pages.png" "$SCRATCH/$api.png"
done
