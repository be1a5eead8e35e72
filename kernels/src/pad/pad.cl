// Padding. A work-item writes one element; x counts along the last of RANK axes.
//
// MODE: 0 a constant, 1 the edge, 2 mirrored at the edge's centre, 3 mirrored behind the edge, 4 wrapped around.

INLINE int source(int at, int extent) {
#if MODE < 2
    return clamp(at, 0, max(extent - 1, 0));
#else
    // Twice an extent may not fit an int.
    const uint period = MODE == 2 ? max(2u * extent - 2, 1u) : MODE == 3 ? 2u * extent : extent;
    const uint phase = at < 0 ? period - 1 - (uint)~at % period : at % period;
    return phase < extent ? phase : period - phase - (MODE == 3);
#endif
}

// Takes the tensor `input`.
kernel void pad(PARAMETERS) {
    const PadShape pad = SHAPE;
    const int column = get_global_id(0), row = get_global_id(1);
    if (column >= pad.columns || row >= pad.rows) {
        return;
    }
    int at = pad.start, outer = row;
    bool inside = true;
    UNROLL for (int axis = RANK - 1; axis >= 0; --axis) {
        const int position = (axis == RANK - 1 ? column : outer % pad.output_extents[axis]) - pad.before[axis];
        outer = axis == RANK - 1 ? outer : outer / pad.output_extents[axis];
        inside = inside && (uint)position < pad.extents[axis];
        at += source(position, pad.extents[axis]) * pad.strides[axis];
    }
    input += input_offset;
#if MAYBE_IN_PLACE
    // In place, the inner pixels are already there, and other work-items are reading them.
    if (inside && input == output + output_offset) {
        return;
    }
#endif
    store1(TAIL_ARGUMENTS, row, column, MODE != 0 || inside ? read_input(input, at) : CONSTANT);
}
