// Depthwise convolution. A work-item computes ROWS pixels of one output row by four channels.

// Takes the image `input`, and the weights in `filters`.
kernel void TILED(depthwise)(PARAMETERS) {
    const DepthwiseShape depthwise = SHAPE;
    const uint channel = get_global_id(0) * 4, tile = get_global_id(1);
    if (channel >= depthwise.channels || tile >= depthwise.tiles) {
        return;
    }
    const uint line = tile / depthwise.row_tiles, batch = line / depthwise.sweep.output_height;
    const int x = (tile - line * depthwise.row_tiles) * ROWS, y = line - batch * depthwise.sweep.output_height;
    filters += filters_offset;

    Filtered sum[ROWS];
    TILED(filter)(sum, depthwise, input + input_offset, filters, batch, y, x, channel);
    UNROLL for (int r = 0; r < ROWS; ++r) {
        if (x + r < depthwise.sweep.output_width) {
            const int pixel = line * depthwise.sweep.output_width + x + r;
            store4(TAIL_ARGUMENTS, pixel, channel, finish_sums(filters, depthwise, channel, sum[r]));
        }
    }
}
