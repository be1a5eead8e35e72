// A depthwise convolution, a clamp and a 1x1 convolution in one kernel. Each step filters four channels for the tile's
// pixels and multiplies them at once, so they never reach memory. Every channel tile filters them anew.

// Takes the image `input`, the depthwise weights in `filters`, and the pointwise ones in `packed`.
kernel void TILED(separable)(PARAMETERS) {
    const SeparableShape both = SHAPE;
    const ConvShape conv = both.conv;
    uint line;
    int x;
    const Tile tile = TILED(find_tile)(conv, 0, &line, &x);
    const int batch = index_over(line, conv.sweep.output_height), y = line - batch * conv.sweep.output_height.value;

    Sum sum[ROWS][VECTORS];
    EACH_SUM sum[r][v] = 0;
    const int first = tile.to > 0 ? PART * 4 : conv.depth;
    for (int channel = first; channel < conv.depth; channel += PARTS * 4) {
        Filtered filtered[ROWS];
        TILED(filter)(filtered, both.depthwise, input, input_offset, filters, filters_offset, batch, y, x, channel);
        uint4 words[ROWS];
        const Entries entries = read_entries(both.depthwise.finishing, filters, filters_offset, channel);
        UNROLL for (int r = 0; r < ROWS; ++r) {
            words[r] = as_words(both, finish_sums(both.depthwise.finishing, entries, as_sums(filtered[r])));
        }
        const uint weights_at = packed_offset + channel * (LINES * 32);
        TILED(multiply_lines)(sum, conv, words, TILED(first_line)(conv, packed, weights_at, tile.column));
    }
    if (SPLIT || tile.to > 0) {
        TILED(store_tile)(TAIL_ARGUMENTS, conv, packed, packed_offset, tile, sum SPLIT_ARGUMENT);
    }
}
