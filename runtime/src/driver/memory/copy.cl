// Copies `bytes` bytes between two buffers, at any alignment. A work-item takes 16 of them.
//
// It stores only what differs. So writing back a mapping that the host did not change leaves a read-only dma-buf alone.
kernel void copy_bytes(global const uchar *source, uint source_offset, global uchar *target, uint target_offset,
                       uint bytes) {
    const uint start = get_global_id(0) * 16;
    source += source_offset;
    target += target_offset;
    if (start + 16 <= bytes) {
        const uchar16 values = vload16(0, source + start);
        if (any(values != vload16(0, target + start))) vstore16(values, 0, target + start);
        return;
    }
    for (uint index = start; index < bytes; index++) {
        if (target[index] != source[index]) target[index] = source[index];
    }
}
