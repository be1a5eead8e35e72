// All the work is in the tail. A work-item stores four columns of one row.

kernel void map(PARAMETERS) {
    const MapShape map = SHAPE;
    const int column = get_global_id(0) * 4;
    const int row = get_global_id(1);
    if (column < map.columns && row < map.rows) {
        store4(TAIL_ARGUMENTS, row, column, (result4_t)0);
    }
}
