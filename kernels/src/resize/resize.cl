// Resizing. A work-item computes four channels of one output pixel.
//
// The table has an entry for each output row and then for each column: the two nearest input lines, and the second
// one's weight. The lines are clamped, since the image may be smaller than its bound, and an application's allocator can
// reach the table.
//
// BLEND: 0 takes the first, 1 blends floats, 2 bytes as floats, 3 bytes and 4 shorts in 10-bit fixed point. Only the
// first two are portable.

// Bytes must round as they do on the host.
#pragma OPENCL FP_CONTRACT OFF

// Takes the image `input`, and the `table`.
KERNEL(resize) {
    const ResizeShape resize = SHAPE;
    const int channel = GLOBAL_ID(0) * 4, pixel = GLOBAL_ID(1);
    if (channel >= resize.channels || pixel >= resize.pixels) {
        return;
    }
    const int line = index_over(pixel, resize.output_width), batch = index_over(line, resize.output_height);
    const int lines = to_int(resize.output_height.value), column = pixel - line * to_int(resize.output_width.value);
    const int4 y = load4_table(4 * (line - batch * lines)), x = load4_table(4 * (resize.first_column + column));
    const int2 rows = clamp(y.xy, SPLAT(int2, 0), SPLAT(int2, resize.height - 1)) * resize.strides.row;
    const int2 pixels = clamp(x.xy, SPLAT(int2, 0), SPLAT(int2, resize.width - 1)) * resize.strides.pixel;
    const int image = batch * resize.strides.batch;
#define CORNER(at) READ_CHANNELS(image + at, channel, resize.channels, resize.strides.channel)
#if BLEND == 0
    const result4_t result = CORNER(rows.x + pixels.x);
#elif BLEND == 3
    const int down = as_float(y.z) * 1024, right = as_float(x.z) * 1024;
    const int4 sum = (CORNER(rows.x + pixels.x) * (1024 - down) + CORNER(rows.y + pixels.x) * down) * (1024 - right) +
                     (CORNER(rows.x + pixels.y) * (1024 - down) + CORNER(rows.y + pixels.y) * down) * right;
    const result4_t result = (sum + (sum > 0 ? (int4)(1 << 19) : (int4)(-(1 << 19)))) / (1 << 20);
#elif BLEND == 4
    // The sum has 36 bits, so it is kept as `high * 1024 + low`. Halves round away from zero.
    const int down = as_float(y.z) * 1024, right = as_float(x.z) * 1024;
    const int4 near = CORNER(rows.x + pixels.x) * (1024 - down) + CORNER(rows.y + pixels.x) * down;
    const int4 far = CORNER(rows.x + pixels.y) * (1024 - down) + CORNER(rows.y + pixels.y) * down;
    const int4 high = (near >> 10) * (1024 - right) + (far >> 10) * right;
    const int4 low = (near & 1023) * (1024 - right) + (far & 1023) * right;
    const int4 sign = (high + (low >> 10)) >> 31;
    const result4_t result = (high + ((low + (1 << 19) + sign) >> 10)) >> 10;
#else
    const float down = as_float(y.z), right = as_float(x.z);
    const float4 sum = convert_float4(CORNER(rows.x + pixels.x)) * (1.0f - down) * (1.0f - right) +
                       convert_float4(CORNER(rows.y + pixels.x)) * down * (1.0f - right) +
                       convert_float4(CORNER(rows.x + pixels.y)) * (1.0f - down) * right +
                       convert_float4(CORNER(rows.y + pixels.y)) * down * right;
#if BLEND == 2
    const result4_t result = convert_int4(sum + 0.5f);
#else
    const result4_t result = sum;
#endif
#endif
    STORE4(pixel, channel, result);
}
