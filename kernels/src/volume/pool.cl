// Pooling of a volume. A work-item computes one channel of one voxel.
//
// POOLING: 0 maximum, 1 average, 2 L2. With INDICES, the result is the place of the first maximum.

#define IS_INSIDE(at, axis) ((uint)(at) < pool.windows.input.axis)
#define IS_COUNTED(at, axis) ((at) >= pool.counted_from.axis && (at) < pool.counted_to.axis)

// Takes the tensor `input`.
kernel void pool3d(PARAMETERS) {
    const Pool3dShape pool = SHAPE;
    const uint index = get_global_id(0), row = index / pool.channels, channel = index - row * pool.channels;
    if (row >= pool.windows.count) {
        return;
    }
    input += input_offset;
    const int4 voxel = voxel_of(pool.windows.output, row);
    const int start = voxel.w * pool.input.batch + channel * pool.input.channel;
#if POOLING != 0
    input_t result = 0;
#elif INTEGER
    input_t result = pool.lowest;
#else
    input_t result = -INFINITY;
#endif
    int count = 0, place = -1;
    for (int tap_z = 0; tap_z < pool.windows.taps.z; ++tap_z) {
        const int z = TAP(pool.windows, voxel, tap_z, z);
        for (int tap_y = 0; tap_y < pool.windows.taps.y; ++tap_y) {
            const int y = TAP(pool.windows, voxel, tap_y, y);
            for (int tap_x = 0; tap_x < pool.windows.taps.x; ++tap_x) {
                const int x = TAP(pool.windows, voxel, tap_x, x);
                count += as_number(IS_COUNTED(z, z) && IS_COUNTED(y, y) && IS_COUNTED(x, x));
                if (!(IS_INSIDE(z, z) && IS_INSIDE(y, y) && IS_INSIDE(x, x))) {
                    continue;
                }
                const input_t value =
                    read_input(input, start + z * pool.input.voxel.z + y * pool.input.voxel.y + x * pool.input.voxel.x);
#if POOLING == 0
                if (value > result || place < 0) {
                    place = voxel.w * pool.places.batch + channel * pool.places.channel + z * pool.places.voxel.z +
                            y * pool.places.voxel.y + x * pool.places.voxel.x;
                }
                result = value > result ? value : result;
#else
                result += POOLING == 2 ? value * value : value;
#endif
            }
        }
    }
    count = max(count, 1);
#if POOLING == 1 && INTEGER
    result = (result + (result > 0 ? count / 2 : -count / 2)) / count;
#elif POOLING == 1
    result /= count;
#elif POOLING == 2
    result = sqrt(result / count);
#endif
#if INDICES
    store1(TAIL_ARGUMENTS, row, channel, place);
#else
    store1(TAIL_ARGUMENTS, row, channel, result);
#endif
}
