// A stable partition of a boolean vector's positions, in two launches. A work-item handles one block of the vector, and
// `counts` holds the number of true elements in each block.

#define IS_TRUE(i) (read_input(input + input_offset, (i) * list.stride) != 0)
#define FOR_BLOCK(i) for (int i = block * list.block_length; i < min((block + 1) * list.block_length, list.length); ++i)

#if COUNTS
// Takes the vector `input`, and writes `counts`.
kernel void count_true(PARAMETERS) {
    const PartitionShape list = SHAPE;
    const int block = get_global_id(0);
    if (block >= list.blocks) {
        return;
    }
    int count = 0;
    FOR_BLOCK(i) {
        count += IS_TRUE(i);
    }
    write_i32(counts + counts_offset, block, count);
}

#else
// Takes the vector `input`, and `counts`.
kernel void partition(PARAMETERS) {
    const PartitionShape list = SHAPE;
    const int block = get_global_id(0);
    if (block >= list.blocks) {
        return;
    }
    int before = 0, total = 0;
    for (int other = 0; other < list.blocks; ++other) {
        const int count = read_i32(counts + counts_offset, other);
        before += other < block ? count : 0;
        total += count;
    }
    FOR_BLOCK(i) {
        const int is_true = IS_TRUE(i);
        // The clamp matters only if the caller has aliased the input, which then differs from what was counted.
        store1(TAIL_ARGUMENTS, 0, clamp(is_true ? before : total + i - before, 0, list.length), i);
        before += is_true;
    }
    if (block == 0) {
        store1(TAIL_ARGUMENTS, 0, list.length, total);
    }
}
#endif
