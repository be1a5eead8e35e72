// All the work is in the tail. A work-item stores four columns of one row.

KERNEL(map) {
    const MapShape map = SHAPE;
    const int column = GLOBAL_ID(0) * 4;
    const int row = GLOBAL_ID(1);
    if (column < map.columns && row < map.rows) {
        STORE4(row, column, SPLAT(result4_t, 0));
    }
}
