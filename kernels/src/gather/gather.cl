// Gathering. A work-item copies one element: x counts through a slice, and y through (batch, outer, index).
//
// An index is a tuple of COORDINATES numbers. A negative one counts from the end, and any is then clamped.

// Takes the tensors `data` and `indices`.
KERNEL(gather) {
    const GatherShape gather = SHAPE;
    const int element = GLOBAL_ID(ELEMENT_AXIS), row = GLOBAL_ID(1 - ELEMENT_AXIS);
    if (element >= gather.slice_length || row >= gather.rows) {
        return;
    }
    const int line = row / gather.index_count, batch = line / gather.outer_count;
    const int tuple = locate(gather.index_batches, batch) + locate(gather.indices, row - line * gather.index_count);
    int at = locate(gather.data_batches, batch) + locate(gather.data_outer, line - batch * gather.outer_count);
    UNROLL for (int i = 0; i < COORDINATES; ++i) {
        const int given = convert_int_sat(load_indices(tuple + i * gather.coordinate_stride)), extent = gather.extents[i];
        at += clamp(given < 0 ? given + extent : given, 0, extent - 1) * gather.strides[i];
    }
    const data_t value = load_data(at + locate(gather.slice, element));
    STORE1(row * gather.slice_length + element, 0, value);
}
