
// Convolution as a matrix product, straight from the image.
//
// For each tap, a pixel outside the image reads the image's first instead, and counts as zeros. The inner loop thus has
// no branch.
//
// Registers: ROWS * COLUMNS sums, WORDS + 2 for each pixel, 4 of weights, and about 18 more.

// A pixel's words in one step. `pixel` is the byte at which it starts.
uvec4 load_step(int pixel, int step) {
#if WORDS > 0
    return as_step(input_data[(pixel >> STEP_BITS) + step]);
#else
    return uvec4(floatBitsToUint(read_input(pixel + step * conv.bytes.channel)));
#endif
}

// Adds one tap, for a tile whose pixels are `apart` in the row `y` from `x` on.
void add_tap(int image, int x, int y, int apart, int weights) {
    bool is_inside[ROWS];
    int pixels[ROWS];
    int width = uint(y) < uint(conv.sweep.height) ? conv.sweep.width : 0;
    EACH_ROW({
        is_inside[r] = uint(x + r * apart) < uint(width);
        pixels[r] = image + (is_inside[r] ? y * conv.bytes.row + (x + r * apart) * conv.bytes.pixel : 0);
    })
    int step = PART, steps = conv.tap_bytes >> STEP_BITS;
    EACH_STEP(step, steps, 1 << PART_BITS, {
        EACH_ROW(step_words[r] = mix(uvec4(0u), load_step(pixels[r], step), bvec4(is_inside[r]));)
        multiply_lines(weights + step * LINES * LINE_VECTORS);
    })
}

// Adds every tap, for the tile whose first pixel is (x, y).
void add_taps(int image, int x, int y, int weights) {
    FilterSweep sweep = conv.sweep;
    for (int tap_y = 0; tap_y < sweep.filter_height; ++tap_y) {
        for (int tap_x = 0; tap_x < sweep.filter_width; ++tap_x, weights += conv.tap_bytes * LINE_VECTORS >> 2) {
#if TRANSPOSED
            ivec2 spread = ivec2(x + sweep.left - tap_x * sweep.dilation_x, y + sweep.top - tap_y * sweep.dilation_y);
            // GLSL does not say how a negative quotient rounds, which does not matter to one that is exact.
            ivec2 stride = ivec2(sweep.stride_x, sweep.stride_y), from = spread / stride;
            if (from * stride == spread) {
                add_tap(image, from.x, from.y, 1, weights);
            }
#else
            int from_x = x * sweep.stride_x - sweep.left + tap_x * sweep.dilation_x;
            add_tap(image, from_x, y * sweep.stride_y - sweep.top + tap_y * sweep.dilation_y, sweep.stride_x, weights);
#endif
        }
    }
}

// Takes the image `input`, and the weights in `packed`.
void main() {
    start();
    int line, x;
    Tile tile = find_tile(0, line, x);
    if (SPLIT == 0 && tile.to <= 0) {
        return;
    }
    // An empty image has no first pixel.
    if (tile.to > 0 && conv.sweep.height > 0 && conv.sweep.width > 0) {
        int batch = index_over(line, conv.sweep.output_height);
        int group = GROUPED != 0 ? tile.column / conv.group_columns : 0;
        int image = input_offset + batch * conv.bytes.batch + group * conv.depth * conv.bytes.channel;
        add_taps(image, x, line - batch * int(conv.sweep.output_height.value), first_line(tile.column));
    }
    store_tile(find_tile(int(conv.zero), line, x));
}
