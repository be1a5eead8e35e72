
// Convolution of an image with few channels, as a network's first layer is.
//
// Such channels fill no vector, so the lines of weights run along a row of the filter instead, one channel at a time.
// Each value of the image's row is loaded once for all the pixels and taps that use it. FILTER_WIDTH and STRIDE are
// those along the row. Rows outside the image are skipped.
//
// Registers: the sums, (ROWS - 1) * STRIDE + 1 values, 4 of weights, and about 16 more.

// The values that the tile needs for its first tap, but the last.
#define LEADING ((ROWS - 1) * STRIDE)

// The value of the pixel `x` in the row at byte `row`. A pixel outside reads one inside, and gives 0.
float value_at(int row, int x) {
    float value = read_input(row + int(min(uint(x), uint(conv.last_x))) * conv.bytes.pixel);
    return uint(x) <= uint(conv.last_x) ? value : 0.0;
}

// Adds one channel of a row, from its pixel `x` on.
void add_row(int row, int x, int weights) {
    float values[LEADING + FILTER_WIDTH];
    EACH_LEADING(values[i] = value_at(row, x + i);)
    // Each value is loaded just before its first use, so that few are held at once.
    EACH_TAP({
        values[LEADING + tap] = value_at(row, x + LEADING + tap);
        EACH_ROW(step_words[r].x = floatBitsToUint(values[r * STRIDE + tap]);)
        multiply_lines(weights + tap * LINE_VECTORS);
    })
}

// Takes the image `input`, and the weights in `packed`.
void main() {
    start();
    FilterSweep sweep = conv.sweep;
    int line, x;
    Tile tile = find_tile(0, line, x);
    if (tile.to <= 0) {
        return;
    }
    int batch = index_over(line, sweep.output_height), left = x * STRIDE - sweep.left;
    int y = (line - batch * int(sweep.output_height.value)) * sweep.stride_y - sweep.top;
    int row = input_offset + batch * conv.bytes.batch + y * conv.bytes.row, weights = first_line(tile.column);
    for (int tap_y = 0; tap_y < sweep.filter_height; ++tap_y) {
        for (int c = 0; c < conv.depth && uint(y) < uint(sweep.height); ++c) {
            // The 0 keeps the compiler from holding in registers which pixels are inside.
            add_row(row + c * conv.bytes.channel, left + (c & int(conv.zero)), weights + c * FILTER_WIDTH * LINE_VECTORS);
        }
        weights += conv.depth * FILTER_WIDTH * LINE_VECTORS;
        y += sweep.dilation_y;
        row += sweep.dilation_y * conv.bytes.row;
    }
    store_tile(find_tile(int(conv.zero), line, x));
}
