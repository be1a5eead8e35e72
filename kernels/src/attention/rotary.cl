// Rotary embedding. A work-item turns four elements of one row. Takes the tensors of rotation.cl.

kernel void rotary(PARAMETERS) {
    const RotaryShape s = SHAPE;
    const int at = get_global_id(0) * 4, row = get_global_id(1);
    if (at >= s.depth || row >= s.rows) {
        return;
    }
    const int3 starts = (int3)(locate(s.starts[0], row), locate(s.starts[1], row), locate(s.starts[2], row));
    const int3 strides = (int3)(s.strides[0], s.strides[1], s.strides[2]);
    const float4 x = READ_ROW(input, INPUT_VECTORS, starts.x, strides.x, at, s.depth);
    store4(TAIL_ARGUMENTS, row, at,
           turn4(input + input_offset, cosines + cosines_offset, sines + sines_offset, starts, strides, s.width, at, x));
}
