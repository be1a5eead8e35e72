// Loads of BYTES bytes that always hit the cache, with as little arithmetic beside them as keeps them alive.
//
// The data is 8 rows of 16 lines of 64 bytes, and every value in it is 1. Each 16 work-items, a Valhall warp, spread
// over the first `lines` lines of a row. Those that share a line take its places in turn:
//
//     lines = 2, BYTES = 16:   line 0 | 0,8 | 2,10 | 4,12 | 6,14 |   line 1 | 1,9 | 3,11 | 5,13 | 7,15 |
//
// A round loads from each row once. `drift` is 0, but the compiler cannot know that, and so repeats the loads.
// Each work-item stores its sum, to which a load adds 1, or 2 if it has four values.

#define ROWS 8
#define ROW_BYTES 1024
#define LINE_BYTES 64
#define WARP 16

// The work-item's place in a row, counted in loads.
int place(int lines) {
    const int lane = get_local_id(0) % WARP;
    return (lane % lines * LINE_BYTES + lane / lines * BYTES % LINE_BYTES) / BYTES;
}

// A multiply-add uses two values, so that no part of a load is dead.
float add_4(float sum, float v) { return sum + v; }
float add_8(float sum, float2 v) { return mad(v.x, v.y, sum); }
float add_16(float sum, float4 v) { return mad(v.x, v.y, mad(v.z, v.w, sum)); }

#ifdef IMAGE

// A texel has four channels, of bytes, halves or floats.
kernel void loads(read_only image2d_t data, global float *sums, int lines, int rounds, int drift) {
    const sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
    float sum = 0;
    for (int round = 0, x = place(lines); round < rounds; ++round, x += drift) {
        _Pragma("unroll") for (int row = 0; row < ROWS; ++row) {
            sum = add_16(sum, read_imagef(data, nearest, (int2)(x, row)));
        }
    }
    sums[get_global_id(0)] = sum;
}

#else

#if BYTES == 4
typedef float Value;
#define add add_4
#elif BYTES == 8
typedef float2 Value;
#define add add_8
#else
typedef float4 Value;
#define add add_16
#endif

kernel void loads(global const Value *data, global float *sums, int lines, int rounds, int drift) {
    float sum = 0;
    data += place(lines);
    for (int round = 0; round < rounds; ++round, data += drift) {
        _Pragma("unroll") for (int row = 0; row < ROWS; ++row) sum = add(sum, data[row * ROW_BYTES / BYTES]);
    }
    sums[get_global_id(0)] = sum;
}

#endif
