// A depthwise convolution, a clamp and a 1x1 convolution in one kernel. Each step filters four channels of the tile's
// pixels and multiplies them at once, so they never reach memory. Every channel tile filters them anew.

// Takes the image `input`, the depthwise weights in `filters`, and the pointwise ones in `packed`.
kernel void TILED(separable)(PARAMETERS) {
    const SeparableShape both = SHAPE;
    const ConvShape conv = both.conv;
    const Tile tile = TILED(find_tile)(conv);
    const int batch = tile.line / conv.sweep.output_height, y = tile.line - batch * conv.sweep.output_height;
    filters += filters_offset;

    Sum sum[ROWS][VECTORS];
    EACH_SUM sum[r][v] = 0;
    for (int channel = tile.exists ? PART * 4 : conv.depth; channel < conv.depth; channel += PARTS * 4) {
        Filtered filtered[ROWS];
        TILED(filter)(filtered, both.depthwise, input + input_offset, filters, batch, y, tile.x, channel);
        uint4 words[ROWS];
        UNROLL for (int r = 0; r < ROWS; ++r) {
            words[r] = as_words(both, finish_sums(filters, both.depthwise, channel, filtered[r]));
        }
        Bytes weights = TILED(first_line)(conv, packed, packed_offset + channel * (LINES * 32), tile.column);
        TILED(multiply_lines)(sum, conv, words, weights);
    }
    if (SPLIT || tile.exists) {
        TILED(store_tile)(TAIL_ARGUMENTS, conv, packed + packed_offset, tile, sum SPLIT_ARGUMENT);
    }
}
