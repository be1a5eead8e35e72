# shellcheck shell=bash
# The camera example, on photos that ffmpeg turned into NV12.
need_corpus
apt_install ffmpeg
cargo build -q --locked --workspace --bins --lib --example camera
built=${CARGO_TARGET_DIR:-target}/debug intel=$(lab intel)/run
classifier=$CORPUS/models/mobilenet_v1_025_f32/model.tflite
labels=../shared/corpus/labels/imagenet_1001.txt
camera=("$built/examples/camera" "$CORPUS/models/ssd_mobilenet_v1_u8/model.tflite" "$classifier" "$labels" 600 400)

for name in coffee chelsea camera; do
    photo=$CORPUS/photos/$name.png
    ffmpeg -nostdin -v error -i "$photo" -s 600x400 -pix_fmt nv12 -f rawvideo "$SCRATCH/$name.nv12"
    "$intel" "$built/bamako" run "$classifier" --input "$photo" --labels "$labels" |
        sed -n '1s/^[ 0-9.]*//p' > "$SCRATCH/$name.class"
done

# Each frame must get its photo's top class and a box. The fifth differs from the first, whose buffer it takes.
clip=("$SCRATCH"/{coffee,chelsea,camera,coffee,chelsea})
cat "${clip[@]/%/.nv12}" > "$SCRATCH/frames"
"$intel" "${camera[@]}" "$SCRATCH/pages.png" < "$SCRATCH/frames" | tee "$SCRATCH/pages.txt"
sed -n 's/^frame .: //p' "$SCRATCH/pages.txt" | diff - <(cat "${clip[@]/%/.class}")
grep -q '^frame 0: espresso' "$SCRATCH/pages.txt"
[ "$(grep -A1 '^frame' "$SCRATCH/pages.txt" | grep -c ' at (')" = 5 ]

# The same through dma-bufs, with the fake driver as an RK3588 and a stand-in heap.
mkdir "$SCRATCH/g610"
cp "$built/libbamako_fake_driver.so" "$SCRATCH/g610/libOpenCL.so.1"
cat > "$SCRATCH/g610/settings.json" << 'JSON'
{"forward": true, "no_platform": false, "times": [], "noise": 0, "real_time": false, "stalled": false, "faults": [],
 "device": {"name": "Mali-G610", "version": "OpenCL 2.1 v1.g6p0", "compute_units": 4,
            "extensions": "cl_arm_import_memory cl_arm_import_memory_host cl_arm_import_memory_dma_buf"}}
JSON
gcc -shared -fPIC -o "$SCRATCH/heap.so" board-tests/lab/fake-heap.c
"$intel" env LD_PRELOAD="$SCRATCH/heap.so" BAMAKO_OPENCL_LIBRARY="$SCRATCH/g610/libOpenCL.so.1" \
    "${camera[@]}" "$SCRATCH/dma.png" --frames "$SCRATCH/frames" --heap /dev/null | diff - "$SCRATCH/pages.txt"
cmp "$SCRATCH/pages.png" "$SCRATCH/dma.png"
