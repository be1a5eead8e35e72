// Reduces each row to one value: FINISH of the COMBINE of the TERM of each element, starting from NEUTRAL.

INLINE input_t combine(input_t a, input_t b) { return COMBINE; }
LOCAL_ARRAY(input_t)
ACROSS_PARTS(combine_across, input_t, combine)

KERNEL(reduce) {
    const RowsShape rows = SHAPE;
    const int start = START(rows);
    input_t total = to_input(NEUTRAL);
    FOR_EACH(i, rows) {
        const input_t x = ELEMENT(i, rows);
        total = combine(total, TERM);
    }
    total = combine_across(partials, total);
    if (PART == 0 && ROW < rows.count) {
        STORE1(ROW, 0, FINISH);
    }
}
