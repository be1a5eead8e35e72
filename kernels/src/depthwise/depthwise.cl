// Depthwise convolution. A work-item computes ROWS pixels of one output row by four channels.

kernel void TILED(depthwise)(Bytes input, uint input_offset, Bytes packed, uint packed_offset, const Depthwise shape,
                             TAIL_PARAMETERS) {
    const Depthwise depthwise = SHAPE;
    const uint channel = get_global_id(0) * 4, tile = get_global_id(1);
    if (channel >= depthwise.channels || tile >= depthwise.tiles) {
        return;
    }
    const uint line = tile / depthwise.row_tiles, batch = line / depthwise.output_height;
    const int x = (tile - line * depthwise.row_tiles) * ROWS, y = line - batch * depthwise.output_height;
    packed += packed_offset;

    Filtered sum[ROWS];
    TILED(filter)(sum, depthwise, input + input_offset, packed, batch, y, x, channel);
    UNROLL for (int r = 0; r < ROWS; ++r) {
        if (x + r < depthwise.output_width) {
            const int pixel = line * depthwise.output_width + x + r;
            store4(TAIL_ARGUMENTS, pixel, channel, finish_sums(packed, depthwise, channel, sum[r]));
        }
    }
}
