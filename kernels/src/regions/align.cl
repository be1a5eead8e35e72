// ROI align: the mean of a grid of bilinear samples in each bin of a box, or with MAXIMUM their largest weighted pixel.

// The samples of one bin along one axis; see `Samples` in align.rs.
typedef struct {
    float start, length;
    int count, first, end;
} Samples;

INLINE Samples samples_of(const RegionSettings settings, float from, float to, int bin, int bins, int size) {
    const float low = from * settings.scale - settings.shift, whole = to * settings.scale - settings.shift - low;
    const float length = exact_quotient(settings.shift == 0 ? fmax(whole, 1.0f) : whole, bins);
    Samples samples = {low + bin * length, length, settings.samples, 0, settings.samples};
    if (settings.samples == 0) {
        samples.count = fmin(fmax(ceil(length), 0.0f), 1 << 20);
        const float before = floor((-1 - samples.start) / length * samples.count) - 2;
        samples.first = fmax(fmin(before, samples.count - 1), 0.0f);
        samples.end = samples.first + min(samples.count - samples.first, 2 * min(size, 1 << 20) + 12);
    }
    return samples;
}

INLINE float place_of(const Samples samples, int i) {
    return samples.start + exact_quotient((i + 0.5f) * samples.length, samples.count);
}

kernel void roi_align(PARAMETERS) {
    FIND_BOX
    const Samples rows = samples_of(regions.settings, box.y, box.w, row, regions.output_height, regions.height);
    const Samples columns = samples_of(regions.settings, box.x, box.z, column, regions.output_width, regions.width);
    float4 result = MAXIMUM && rows.count > 0 && columns.count > 0 ? -INFINITY : 0.0f;
    for (int i = rows.first; i < rows.end; ++i) {
        const float y = place_of(rows, i);
        for (int j = columns.first; j < columns.end; ++j) {
            const float x = place_of(columns, j);
            float4 sample = 0;
            if (y >= -1 && y <= regions.height && x >= -1 && x <= regions.width) {
                FIND_CORNERS(clamp(y, 0.0f, regions.height - 1.0f), clamp(x, 0.0f, regions.width - 1.0f))
                sample = MAXIMUM ? fmax(fmax(corner0, corner1), fmax(corner2, corner3))
                                 : corner0 + corner1 + corner2 + corner3;
            }
            result = MAXIMUM ? fmax(result, sample) : result + sample;
        }
    }
    store4(TAIL_ARGUMENTS, pixel, channel, MAXIMUM ? result : result / fmax((float)rows.count * columns.count, 1.0f));
}
