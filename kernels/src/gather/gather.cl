// Gathering. A work-item copies one element: x counts through a slice, and y through (batch, outer, index).
//
// An index is a tuple of COORDINATES numbers. A negative one counts from the end, and any is then clamped.

// Takes the tensors `data` and `indices`.
kernel void gather(PARAMETERS) {
    const GatherShape gather = SHAPE;
    const int element = get_global_id(ELEMENT_AXIS), row = get_global_id(1 - ELEMENT_AXIS);
    if (element >= gather.slice_length || row >= gather.rows) {
        return;
    }
    const int line = row / gather.index_count, batch = line / gather.outer_count;
    const int tuple = locate(gather.index_batches, batch) + locate(gather.indices, row - line * gather.index_count);
    int at = locate(gather.data_batches, batch) + locate(gather.data_outer, line - batch * gather.outer_count);
    UNROLL for (int i = 0; i < COORDINATES; ++i) {
        const indices_t given = read_indices(indices + indices_offset, tuple + i * gather.coordinate_stride);
        const indices_t extent = gather.extents[i];
        at += (int)clamp(given < 0 ? given + extent : given, (indices_t)0, extent - 1) * gather.strides[i];
    }
    const data_t value = read_data(data + data_offset, at + locate(gather.slice, element));
    store1(TAIL_ARGUMENTS, row * gather.slice_length + element, 0, value);
}
