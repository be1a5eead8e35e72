
// Starts every shader, after its structs and buffers; see source/shader/mod.rs.
//
// A shader reads its sizes through SHAPE. It computes in float, int or Long, whatever is stored, and names types and
// functions as OpenCL C does, so that kernels and tails can be shared.

#define WORD(i) words[(i) / 4][(i) % 4]

#define float2 vec2
#define float4 vec4
#define int2 ivec2
#define int4 ivec4
#define as_float intBitsToFloat
#define as_int floatBitsToInt
#define as_number int
#define fabs abs
#define fmax max
#define fmin min
#define rint roundEven
#define rsqrt inversesqrt
#define INFINITY uintBitsToFloat(0x7f800000u)

// The runtime cuts a grid of more than 65,535 groups into several dispatches. words[0] is the first group of this one,
// and words[1] has the base-2 logarithm of each side of a group.
#define GROUP_BITS(axis) words[1][axis]

int get_local_size(int axis) { return 1 << GROUP_BITS(axis); }

int get_local_id(int axis) {
    int inner_bits = (axis > 0 ? GROUP_BITS(0) : 0) + (axis > 1 ? GROUP_BITS(1) : 0);
    return (int(gl_LocalInvocationID.x) >> inner_bits) & (get_local_size(axis) - 1);
}

int get_global_id(int axis) {
    return ((words[0][axis] + int(gl_WorkGroupID[axis])) << GROUP_BITS(axis)) + get_local_id(axis);
}

#define LOCAL_BARRIER() memoryBarrierShared(); barrier()

// The built-in function gives mediump, in which the arithmetic around it would then be done.
vec2 from_halves(uint word) { return unpackHalf2x16(word); }

// The standard leaves the rounding open. The runtime defines this for a driver that cuts bits off.
#ifdef TRUNCATES_HALVES
uint to_halves(vec2 value) {
    uvec2 bits = floatBitsToUint(value), rounded = (bits + 0xfffu + (bits >> 13 & 1u)) & ~0x1fffu;
    // A half has fewer bits below 2^-14, where it is a multiple of 2^-24.
    vec2 nearest = mix(uintBitsToFloat(rounded), roundEven(value * 16777216.0) / 16777216.0, lessThan(abs(value), vec2(1.0 / 16384.0)));
    nearest = mix(nearest, value * INFINITY, greaterThan(abs(nearest), vec2(65504.0)));
    return packHalf2x16(mix(nearest, value, isnan(value)));
}
#else
uint to_halves(vec2 value) { return packHalf2x16(value); }
#endif

vec4 from_halves(uvec2 words) { return vec4(from_halves(words.x), from_halves(words.y)); }
uvec2 to_halves(vec4 value) { return uvec2(to_halves(value.xy), to_halves(value.zw)); }

// READn_T and WRITEn_T take the array of a buffer, and the byte at which n elements lie.
#define READ1_f32(data, at) uintBitsToFloat(data[at >> 2])
#define READ2_f32(data, at) uintBitsToFloat(data[at >> 3])
#define READ4_f32(data, at) uintBitsToFloat(data[at >> 4])
#define READ1_f16(data, at) from_halves(data[at >> 2] >> (at & 2) * 8).x
#define READ2_f16(data, at) from_halves(data[at >> 2])
#define READ4_f16(data, at) from_halves(data[at >> 3])
#define READ1_i32(data, at) int(data[at >> 2])
#define READ2_i32(data, at) ivec2(data[at >> 3])
#define READ4_i32(data, at) ivec4(data[at >> 4])
#define READ1_i8(data, at) bitfieldExtract(int(data[at >> 2]), (at & 3) * 8, 8)
#define READ1_u8(data, at) int(bitfieldExtract(data[at >> 2], (at & 3) * 8, 8))
#define READ1_i16(data, at) bitfieldExtract(int(data[at >> 2]), (at & 2) * 8, 16)
#define READ1_u16(data, at) int(bitfieldExtract(data[at >> 2], (at & 2) * 8, 16))
#define READ1_u32(data, at) Long(data[at >> 2], 0u)
#define READ1_i64(data, at) data[at >> 3]

// Nothing narrower than a word can be stored, and another work-item may own the rest of it. So the bits that differ are
// flipped in one atomic operation.
#define WRITE_PART(data, at, mask, value)                                                                              \
    atomicXor(data[at >> 2], (data[at >> 2] ^ uint(value) << (at & 3) * 8) & mask << (at & 3) * 8)

#define WRITE1_f32(data, at, value) data[at >> 2] = floatBitsToUint(value)
#define WRITE2_f32(data, at, value) data[at >> 3] = floatBitsToUint(value)
#define WRITE4_f32(data, at, value) data[at >> 4] = floatBitsToUint(value)
#define WRITE1_f16(data, at, value) WRITE_PART(data, at, 0xffffu, to_halves(vec2(value, 0.0)))
#define WRITE2_f16(data, at, value) data[at >> 2] = to_halves(value)
#define WRITE4_f16(data, at, value) data[at >> 3] = to_halves(value)
#define WRITE1_i32(data, at, value) data[at >> 2] = uint(value)
#define WRITE2_i32(data, at, value) data[at >> 3] = uvec2(value)
#define WRITE4_i32(data, at, value) data[at >> 4] = uvec4(value)
#define WRITE1_i8(data, at, value) WRITE_PART(data, at, 0xffu, value)
#define WRITE1_u8 WRITE1_i8
#define WRITE1_i16(data, at, value) WRITE_PART(data, at, 0xffffu, value)
#define WRITE1_u16 WRITE1_i16
#define WRITE1_u32(data, at, value) data[at >> 2] = value.x
#define WRITE1_i64(data, at, value) data[at >> 3] = value

// The quotient of a number below 2^31; see divisor.rs.
int index_over(int number, Divisor by) {
    uint high, low;
    umulExtended(2u * uint(number), by.multiplier, high, low);
    return int(high >> by.shift);
}

// The index along an axis of this extent. `index` is left to count through the axes outside it.
int take_index(inout int index, int extent) {
    int outer = int(uint(index) / uint(extent)), within = index - outer * extent;
    index = outer;
    return within;
}

// Axes (see axes.rs) are several axes of a tensor that one index counts through. Strides are in elements.
int locate_in(Axes axes, int rank, int index) {
    int at = 0;
    if (rank > 5) at += take_index(index, axes.extents[5]) * axes.strides[5];
    if (rank > 4) at += take_index(index, axes.extents[4]) * axes.strides[4];
    if (rank > 3) at += take_index(index, axes.extents[3]) * axes.strides[3];
    if (rank > 2) at += take_index(index, axes.extents[2]) * axes.strides[2];
    if (rank > 1) at += take_index(index, axes.extents[1]) * axes.strides[1];
    return at + index * axes.strides[0];
}

// How many elements the one with this index lies from the first.
int locate(Axes axes, int index) { return locate_in(axes, axes.rank, index); }
