// Softmax along each row, or with LOGARITHM its logarithm. The setting multiplies the input.

ACROSS_PARTS(max_across, float, fmax)

kernel void softmax(PARAMETERS) {
    const RowsShape rows = SHAPE;
    const int start = START(rows);
    const float beta = rows.setting;
    float largest = -INFINITY, sum = 0;
    FOR_EACH(i, rows) largest = fmax(largest, (float)ELEMENT(i, rows));
    largest = max_across(partials, largest);
    FOR_EACH(i, rows) sum += exp(beta * (ELEMENT(i, rows) - largest));
    sum = sum_across(partials, sum);
    FOR_EACH(i, rows) {
        const float exponent = beta * (ELEMENT(i, rows) - largest);
        store1(TAIL_ARGUMENTS, ROW * rows.length + i, 0, LOGARITHM ? exponent - log(sum) : exp(exponent) / sum);
    }
}
