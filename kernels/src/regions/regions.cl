// What the kernels over boxes share. Each takes the image `input`, the matrix `boxes` and the vector `numbers`, and a
// work-item computes four channels of one output pixel.

// A sample on an edge must fall on the same side as the host's, so no product is fused into a sum.
#pragma OPENCL FP_CONTRACT OFF

// For the same reason a quotient is corrected, since OpenCL's may be 2.5 units in the last place off.
INLINE float exact_quotient(float a, float b) {
    const float quotient = a / b;
    return quotient + fma(-quotient, b, a) / b;
}

// Declares `regions`, `channel` and `pixel`, the pixel's `row` and `column`, its `box`, and the `start` of its image.
#define FIND_BOX                                                                                                       \
    const RegionsShape regions = SHAPE;                                                                                \
    const int channel = get_global_id(0) * 4, pixel = get_global_id(1);                                                \
    if (channel >= regions.channels || pixel >= regions.pixels) {                                                      \
        return;                                                                                                        \
    }                                                                                                                  \
    boxes += boxes_offset;                                                                                             \
    const int line = pixel / regions.output_width, index = line / regions.output_height;                               \
    const int row = line - index * regions.output_height, column = pixel - line * regions.output_width;                \
    const int4 coordinates = index * regions.box_stride + (int4)(0, 1, 2, 3) * regions.coordinate_stride;              \
    const float4 box = READ_FOUR(boxes, coordinates);                                                                  \
    const numbers_t number = read_numbers(numbers + numbers_offset, index * regions.number_stride);                    \
    const int start = (int)clamp(number, (numbers_t)0, (numbers_t)(regions.images - 1)) * regions.strides.batch;

#define PIXEL(y, x)                                                                                                    \
    convert_float4(READ_CHANNELS(start + (y) * regions.strides.row + (x) * regions.strides.pixel, channel,             \
                                 regions.channels, regions.strides.channel))

// Declares `corner0` to `corner3`: the pixels around a place within the image, each times its bilinear weight.
#define FIND_CORNERS(y, x)                                                                                             \
    const int top = min((int)(y), regions.height - 1), bottom = min(top + 1, regions.height - 1);                      \
    const int left = min((int)(x), regions.width - 1), right = min(left + 1, regions.width - 1);                       \
    const float down = (y) - top, across = (x) - left;                                                                 \
    const float4 corner0 = (1 - down) * (1 - across) * PIXEL(top, left);                                               \
    const float4 corner1 = (1 - down) * across * PIXEL(top, right);                                                    \
    const float4 corner2 = down * (1 - across) * PIXEL(bottom, left);                                                  \
    const float4 corner3 = down * across * PIXEL(bottom, right);

