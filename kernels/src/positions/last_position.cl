// The last position of each number in a vector, in three launches. `found` holds a position for each number. The
// largest position wins, so the result does not depend on the order in which work-items run.

#if STAGE == 0
kernel void clear_positions(PARAMETERS) {
    const LastPositionShape list = SHAPE;
    const int number = get_global_id(0);
    if (number < list.count) {
        write_i32(found + found_offset, number, -1);
    }
}

#elif STAGE == 1
// Takes the vector `input`. A work-item handles one of its elements.
kernel void claim_positions(PARAMETERS) {
    const LastPositionShape list = SHAPE;
    const int position = get_global_id(0);
    const int number = position < list.length ? read_input(input + input_offset, position * list.stride) : -1;
    if (number >= 0 && number < list.count) {
        atomic_max((volatile global int *)(found + found_offset) + number, position);
    }
}

#else
kernel void store_positions(PARAMETERS) {
    const LastPositionShape list = SHAPE;
    const int number = get_global_id(0);
    if (number < list.count) {
        store1(TAIL_ARGUMENTS, 0, number, read_i32(found + found_offset, number));
    }
}
#endif
