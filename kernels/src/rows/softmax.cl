// Softmax along each row, or with LOGARITHM its logarithm. The setting multiplies the input.

LOCAL_ARRAY(float)
ACROSS_PARTS(max_across, float, fmax)
ACROSS_PARTS(sum_across, float, PLUS)

KERNEL(softmax) {
    const RowsShape rows = SHAPE;
    const int start = START(rows);
    const float beta = rows.setting;
    float largest = -INFINITY, sum = 0.0f;
    FOR_EACH(i, rows) largest = fmax(largest, to_float(ELEMENT(i, rows)));
    largest = max_across(partials, largest);
    FOR_EACH(i, rows) sum += exp(beta * (to_float(ELEMENT(i, rows)) - largest));
    sum = sum_across(partials, sum);
    FOR_EACH(i, rows) {
        const float exponent = beta * (to_float(ELEMENT(i, rows)) - largest);
        STORE1(ROW * rows.size + i, 0, LOGARITHM != 0 ? exponent - log(sum) : exp(exponent) / sum);
    }
}
