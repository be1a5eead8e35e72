// Scales each row to a mean square of 1 or, with UNIT_LENGTH, to a length of 1. With CENTRED its mean is subtracted
// first. The setting is epsilon.

kernel void normalize_rows(PARAMETERS) {
    const RowsShape rows = SHAPE;
    const int start = START(rows);
    const float epsilon = rows.setting;
    float mean = 0, squares = 0;
#if CENTRED
    FOR_EACH(i, rows) mean += ELEMENT(i, rows);
    mean = sum_across(partials, mean) / rows.length;
#endif
    FOR_EACH(i, rows) {
        const float deviation = ELEMENT(i, rows) - mean;
        squares += deviation * deviation;
    }
    squares = sum_across(partials, squares);
    const float size = UNIT_LENGTH ? fmax(sqrt(squares), epsilon) : sqrt(squares / rows.length + epsilon);
    FOR_EACH(i, rows) store1(TAIL_ARGUMENTS, ROW * rows.length + i, 0, (ELEMENT(i, rows) - mean) / size);
}
