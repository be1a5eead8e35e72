// Padding. A work-item writes one element; x counts along the last of RANK axes.
//
// MODE: 0 a constant, 1 the edge, 2 mirrored at the edge's centre, 3 mirrored behind the edge, 4 wrapped around.

INLINE int source(int at, int extent) {
#if MODE < 2
    return clamp(at, 0, max(extent - 1, 0));
#else
    // Twice an extent may not fit an int.
    const uint size = to_uint(extent), period = MODE == 2 ? max(2u * size - 2u, 1u) : MODE == 3 ? 2u * size : size;
    const uint phase = at < 0 ? period - 1u - to_uint(~at) % period : to_uint(at) % period;
    return to_int(phase < size ? phase : period - phase - to_uint(MODE == 3));
#endif
}

// Takes the tensor `input`.
KERNEL(pad) {
    const PadShape pad = SHAPE;
    const int column = GLOBAL_ID(0), row = GLOBAL_ID(1);
    if (column >= pad.columns || row >= pad.rows) {
        return;
    }
    int at = pad.start, outer = row;
    bool inside = true;
    UNROLL for (int axis = RANK - 1; axis >= 0; --axis) {
        const int position = (axis == RANK - 1 ? column : outer % pad.output_extents[axis]) - pad.before[axis];
        outer = axis == RANK - 1 ? outer : outer / pad.output_extents[axis];
        inside = inside && to_uint(position) < to_uint(pad.extents[axis]);
        at += source(position, pad.extents[axis]) * pad.strides[axis];
    }
#if MAYBE_IN_PLACE
    // In place, the inner pixels are already there, and other work-items are reading them.
    if (inside && IS_SAME_MEMORY(input, output)) {
        return;
    }
#endif
    STORE1(row, column, MODE != 0 || inside ? load_input(at) : CONSTANT);
}
