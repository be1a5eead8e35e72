// All the work is in the tail. A work-item stores four columns of one row.

typedef struct {
    int columns, rows;
} Map;

kernel void map(const Map shape, TAIL_PARAMETERS) {
    const Map map = SHAPE;
    const int column = get_global_id(0) * 4;
    const int row = get_global_id(1);
    if (column < map.columns && row < map.rows) {
        store4(TAIL_ARGUMENTS, row, column, (result4_t)0);
    }
}
