// Scales each row to a mean square of 1 or, with UNIT_LENGTH, to a length of 1. With CENTRED its mean is subtracted
// first. The setting is epsilon.

LOCAL_ARRAY(float)
ACROSS_PARTS(sum_across, float, PLUS)

KERNEL(normalize_rows) {
    const RowsShape rows = SHAPE;
    const int start = START(rows);
    const float epsilon = rows.setting;
    float mean = 0.0f, squares = 0.0f;
#if CENTRED
    FOR_EACH(i, rows) mean += ELEMENT(i, rows);
    mean = sum_across(partials, mean) / to_float(rows.size);
#endif
    FOR_EACH(i, rows) {
        const float deviation = ELEMENT(i, rows) - mean;
        squares += deviation * deviation;
    }
    squares = sum_across(partials, squares);
    const float size = UNIT_LENGTH != 0 ? fmax(sqrt(squares), epsilon) : sqrt(squares / to_float(rows.size) + epsilon);
    FOR_EACH(i, rows) STORE1(ROW * rows.size + i, 0, (ELEMENT(i, rows) - mean) / size);
}
