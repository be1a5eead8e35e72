// Convolution with a filter that is read as it lies in memory. A work-item computes LANES output channels of one voxel,
// where LANES is 4 if no such vector spans two groups, and otherwise 1.

#if TRANSPOSED
// The input that reaches an output through a tap, or -1.
INLINE int spread_from(int at, int stride) { return at >= 0 && at % stride == 0 ? at / stride : -1; }
#define SOURCE(tap, axis)                                                                                              \
    spread_from(voxel.axis + conv.windows.before.axis - tap * conv.windows.dilation.axis, conv.windows.stride.axis)
#else
#define SOURCE(tap, axis) TAP(conv.windows, voxel, tap, axis)
#endif

#if LANES == 4
typedef float4 sum_t;
typedef int4 lanes_t;
#define READ_LANES READ_FOUR
#else
typedef float sum_t;
typedef int lanes_t;
#define READ_LANES(t, i) read_##t(t, i)
#endif

// Takes the tensors `input` and `filter`, and with BIAS `bias`.
kernel void conv3d(PARAMETERS) {
    const Conv3dShape conv = SHAPE;
    const int row = get_global_id(0), channel = get_global_id(1) * LANES;
    if (row >= conv.windows.count || channel >= conv.outputs) {
        return;
    }
    input += input_offset, filter += filter_offset;
    const int4 voxel = voxel_of(conv.windows.output, row);
    const int start = voxel.w * conv.input.batch + channel / conv.group_outputs * conv.group_inputs * conv.input.channel;
#if LANES == 4
    const lanes_t channels = min(channel + (int4)(0, 1, 2, 3), (int4)(conv.outputs - 1));
#else
    const lanes_t channels = channel;
#endif
#if BIAS
    bias += bias_offset;
    sum_t sum = READ_LANES(bias, channels * conv.bias_stride);
#else
    sum_t sum = 0;
#endif
    for (int tap_z = 0; tap_z < conv.windows.taps.z; ++tap_z) {
        const int z = SOURCE(tap_z, z);
        for (int tap_y = 0; tap_y < conv.windows.taps.y && (uint)z < conv.windows.input.z; ++tap_y) {
            const int y = SOURCE(tap_y, y);
            for (int tap_x = 0; tap_x < conv.windows.taps.x && (uint)y < conv.windows.input.y; ++tap_x) {
                const int x = SOURCE(tap_x, x);
                if ((uint)x >= conv.windows.input.x) {
                    continue;
                }
                int at = start + z * conv.input.voxel.z + y * conv.input.voxel.y + x * conv.input.voxel.x;
                lanes_t weights = channels * conv.filter.batch + tap_z * conv.filter.voxel.z +
                                  tap_y * conv.filter.voxel.y + tap_x * conv.filter.voxel.x;
                for (int i = 0; i < conv.group_inputs; ++i) {
                    sum += read_input(input, at) * READ_LANES(filter, weights);
                    at += conv.input.channel, weights += conv.filter.channel;
                }
            }
        }
    }
    JOIN(store, LANES)(TAIL_ARGUMENTS, row, channel, sum);
}
