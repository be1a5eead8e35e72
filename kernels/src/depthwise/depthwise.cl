// Depthwise convolution. A work-item computes ROWS pixels of one output row by COLUMNS channels.

// Takes the image `input`, and the weights in `filters`.
kernel void TILED(depthwise)(PARAMETERS) {
    const DepthwiseShape depthwise = SHAPE;
    const uint channel = get_global_id(0) * COLUMNS, tile = get_global_id(1);
    if (channel >= depthwise.channels || tile >= depthwise.tiles) {
        return;
    }
    const uint line = index_over(tile, depthwise.row_tiles), batch = index_over(line, depthwise.sweep.output_height);
    const int x = (tile - line * depthwise.row_tiles.value) * ROWS;
    const int y = line - batch * depthwise.sweep.output_height.value;

    Filtered sum[ROWS];
    TILED(filter)(sum, depthwise, input, input_offset, filters, filters_offset, batch, y, x, channel);
    const Entries entries = read_entries(depthwise.finishing, filters, filters_offset, channel);
    const int pixel = line * depthwise.sweep.output_width + x, pixels = depthwise.sweep.output_width - x;
    REPEAT(r, ROWS, if (r == 0 || r < pixels) {
        store4(TAIL_ARGUMENTS, pixel + r, channel, finish_sums(depthwise.finishing, entries, as_sums(sum[r])));
    })
}
