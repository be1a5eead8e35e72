// ROI pooling: the largest pixel in each bin of a box whose corners are rounded to pixels.

// The first pixel of a bin along one axis, and the one after its last.
INLINE int2 pixels_of(float from, float to, float scale, int bin, int bins, int size) {
    const float first = round(from * scale), length = exact_quotient(fmax(round(to * scale) - first + 1, 1.0f), bins);
    const float2 ends = (float2)(floor(bin * length), ceil((bin + 1) * length)) + first;
    return isfinite(length) ? min(convert_int2(fmin(fmax(ends, 0.0f), (float)size)), (int2)size) : (int2)0;
}

kernel void roi_pool(PARAMETERS) {
    FIND_BOX
    const int2 rows = pixels_of(box.y, box.w, regions.settings.scale, row, regions.output_height, regions.height);
    const int2 columns = pixels_of(box.x, box.z, regions.settings.scale, column, regions.output_width, regions.width);
    float4 result = rows.x < rows.y && columns.x < columns.y ? -INFINITY : 0.0f;
    for (int y = rows.x; y < rows.y; ++y) {
        for (int x = columns.x; x < columns.y; ++x) {
            result = fmax(result, PIXEL(y, x));
        }
    }
    store4(TAIL_ARGUMENTS, pixel, channel, result);
}
