// Stores the scale and the zero point that map the one row's values, and 0, onto the steps from 0 to `setting`.

// So many loads are under way at once. The last ones may repeat an element, which changes no extreme.
#define LOADS 8

// `x` is how far the values reach above zero, and `y` how far below.
INLINE float2 wider(float2 a, float2 b) { return fmax(a, b); }
LOCAL_ARRAY(float2)
ACROSS_PARTS(widest_across, float2, wider)

KERNEL(fit_quantization) {
    const RowsShape rows = SHAPE;
    const int start = START(rows);
    float2 reach = 0;
    for (int first = ROW < rows.count ? PART : rows.size; first < rows.size; first += LOADS * PARTS) {
        float values[LOADS];
        REPEAT(load, LOADS, values[load] = ELEMENT(min(first + load * PARTS, rows.size - 1), rows))
        REPEAT(load, LOADS, reach = wider(reach, (float2)(values[load], -values[load])))
    }
    reach = widest_across(partials, reach);
    if (PART == 0 && ROW < rows.count) {
        const float range = reach.x + reach.y, scale = range == 0 ? 1.0f : divide(range, rows.setting);
        STORE1(0, 0, scale);
        STORE1(0, 1, rint(fmin(divide(fabs(reach.y), scale), rows.setting)));
    }
}
