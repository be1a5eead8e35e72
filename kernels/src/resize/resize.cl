// Resizing. A work-item computes four channels of one output pixel.
//
// The table has an entry for each output row and then for each column: the two nearest input lines, and the second
// one's weight. The lines are clamped, since the image may be smaller than its bound, and an application's allocator can
// reach the table.
//
// BLEND: 0 takes the first, 1 blends floats, 2 bytes as floats, 3 bytes and 4 shorts in 10-bit fixed point.

// Bytes must round as they do on the host.
#pragma OPENCL FP_CONTRACT OFF

// Takes the image `input`, and the `table`.
kernel void resize(PARAMETERS) {
    const ResizeShape resize = SHAPE;
    const int channel = get_global_id(0) * 4, pixel = get_global_id(1);
    if (channel >= resize.channels || pixel >= resize.pixels) {
        return;
    }
    const int line = index_over(pixel, resize.output_width), batch = index_over(line, resize.output_height);
    const int lines = resize.output_height.value, column = pixel - line * resize.output_width.value;
    int4 y = read4_i32(table + table_offset, 4 * (line - batch * lines));
    int4 x = read4_i32(table + table_offset, 4 * (resize.first_column + column));
    y.lo = clamp(y.lo, (int2)0, (int2)(resize.height - 1)) * resize.strides.row;
    x.lo = clamp(x.lo, (int2)0, (int2)(resize.width - 1)) * resize.strides.pixel;
    const int image = batch * resize.strides.batch;
#define CORNER(at) read_channels(input + input_offset, image + at, channel, resize.channels, resize.strides.channel)
#if BLEND == 0
    const result4_t result = CORNER(y.s0 + x.s0);
#elif BLEND == 3
    const int down = as_float(y.s2) * 1024, right = as_float(x.s2) * 1024;
    const int4 sum = (CORNER(y.s0 + x.s0) * (1024 - down) + CORNER(y.s1 + x.s0) * down) * (1024 - right) +
                     (CORNER(y.s0 + x.s1) * (1024 - down) + CORNER(y.s1 + x.s1) * down) * right;
    const result4_t result = (sum + (sum > 0 ? (int4)(1 << 19) : (int4)(-(1 << 19)))) / (1 << 20);
#elif BLEND == 4
    // The sum has 36 bits, so it is kept as `high * 1024 + low`. Halves round away from zero.
    const int down = as_float(y.s2) * 1024, right = as_float(x.s2) * 1024;
    const int4 near = CORNER(y.s0 + x.s0) * (1024 - down) + CORNER(y.s1 + x.s0) * down;
    const int4 far = CORNER(y.s0 + x.s1) * (1024 - down) + CORNER(y.s1 + x.s1) * down;
    const int4 high = (near >> 10) * (1024 - right) + (far >> 10) * right;
    const int4 low = (near & 1023) * (1024 - right) + (far & 1023) * right;
    const int4 sign = (high + (low >> 10)) >> 31;
    const result4_t result = (high + ((low + (1 << 19) + sign) >> 10)) >> 10;
#else
    const float down = as_float(y.s2), right = as_float(x.s2);
    const float4 sum = convert_float4(CORNER(y.s0 + x.s0)) * (1 - down) * (1 - right) +
                       convert_float4(CORNER(y.s1 + x.s0)) * down * (1 - right) +
                       convert_float4(CORNER(y.s0 + x.s1)) * (1 - down) * right +
                       convert_float4(CORNER(y.s1 + x.s1)) * down * right;
#if BLEND == 2
    const result4_t result = convert_int4(sum + 0.5f);
#else
    const result4_t result = sum;
#endif
#endif
    store4(TAIL_ARGUMENTS, pixel, channel, result);
}
