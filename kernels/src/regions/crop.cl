// Crop and resize: one bilinear sample for each output pixel, or with NEAREST the pixel beside it.

INLINE float place_of(float from, float to, int at, int count, int size) {
    const float last = size - 1;
    return count > 1 ? from * last + at * exact_quotient((to - from) * last, count - 1) : 0.5f * (from + to) * last;
}

kernel void crop_and_resize(PARAMETERS) {
    FIND_BOX
    const float y = place_of(box.x, box.z, row, regions.output_height, regions.height);
    const float x = place_of(box.y, box.w, column, regions.output_width, regions.width);
    float4 result = regions.settings.outside;
    if (y >= 0 && y <= regions.height - 1 && x >= 0 && x <= regions.width - 1) {
#if NEAREST
        result = PIXEL(min((int)round(y), regions.height - 1), min((int)round(x), regions.width - 1));
#else
        FIND_CORNERS(y, x)
        result = corner0 + corner1 + corner2 + corner3;
#endif
    }
    store4(TAIL_ARGUMENTS, pixel, channel, result);
}
