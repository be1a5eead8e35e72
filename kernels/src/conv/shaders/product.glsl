
// A matrix product with packed weights: a 1x1 convolution, a fully connected layer, or Winograd's products.
//
// The pixels are evenly spaced and none is padding. So that every load is inside the input, the last tile moves back
// over its neighbour, and stores only what is its own. With PLANES, z counts separate products, each with its own
// pixels and its own group of columns.
//
// Registers: ROWS * COLUMNS sums, WORDS for each pixel, 4 of weights, and about 10 more.

#define PLANE(again) (PLANES != 0 ? ITEM(2, again) : 0)

// The tile, whose pixels count through all planes. If the input has fewer pixels than a tile, all its rows are one
// pixel, and the last is stored.
Tile product_tile(int again) {
    int column = ITEM(0, again) * COLUMNS, pixels = conv.sweep.output_width, wanted = ITEM(1, again) * conv.tile_pixels;
    bool exists = column < conv.group_columns && wanted < pixels;
    int first = min(wanted + conv.tile_pixels, pixels) - ROWS;
    return Tile(column, PLANE(again) * pixels + first, 1, exists ? wanted - first : ROWS, ROWS);
}

// Loads a step of each pixel into an array, from the byte `at` of the first pixel.
#define LOAD_STEP(words, at)                                                                                           \
    {                                                                                                                  \
        int pixel = at;                                                                                                \
        EACH_ROW(words[r] = as_step(input_data[pixel >> STEP_BITS]); pixel += int(conv.next_pixel.bytes);)             \
    }

// Adds the steps from the byte `at` of the first pixel up to `end`.
#if PREFETCH
// NVIDIA's compiler puts each load just before its use and waits for it there, unless it is for the loop's next turn.
uvec4 next_words[ROWS], next_lines[LINES * QUADS];

void prefetch(int at, int weights) {
    LOAD_STEP(next_words, at)
    EACH_LINE(EACH_QUAD(next_lines[k * QUADS + q] = LINE(weights);))
}

void add_steps(int at, int end, int weights) {
    int last = ((end - at) >> STEP_BITS) - 1;
    if (last >= 0) {
        prefetch(at, weights);
    }
    for (int step = 0; step <= last; ++step) {
        uvec4 lines[LINES * QUADS] = next_lines;
        step_words = next_words;
        int next = min(step + 1, last);
        prefetch(at + (next << STEP_BITS), weights + next * LINES * LINE_VECTORS);
        EACH_LINE(EACH_SUM(SUM = multiply(SUM, step_words[r][k], lines[k * QUADS + q]);))
    }
}
#else
void add_steps(int at, int end, int weights) {
    EACH_STEP(at, end, 1 << STEP_BITS, {
        LOAD_STEP(step_words, at)
        multiply_lines(weights);
        weights += LINES * LINE_VECTORS;
    })
}
#endif

// Takes the pixels in `input`, and the weights in `packed`.
void main() {
    start();
    Tile tile = product_tile(0);
    if (SPLIT == 0 && tile.from == ROWS) {
        return;
    }
    // Each part of a split sum is a run of whole steps.
    int steps = conv.tap_bytes >> STEP_BITS, share = ((steps - 1) >> PART_BITS) + 1, first = min(PART * share, steps);
    int count = tile.from == ROWS ? 0 : min(share, steps - first);
    int at = input_offset + (tile.pixel + ROWS - conv.tile_pixels) * conv.bytes.pixel + (first << STEP_BITS);
    int weights = first_line(PLANE(0) * conv.group_columns + tile.column) + first * LINES * LINE_VECTORS;
    add_steps(at, at + (count << STEP_BITS), weights);
    store_tile(product_tile(int(conv.zero)));
}
