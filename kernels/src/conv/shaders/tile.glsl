
// A work-item's tile of ROWS pixels by COLUMNS channels: its sums, and how they are stored.
//
// x counts channel tiles and y pixel tiles. With SPLIT, the items along z each do a part of the sum, and add their
// parts up in shared memory.
//
// A word is 4 bytes of one pixel's channels: a float, or with ARITHMETIC 1 two halves. A line is the eight vectors of
// weights that match it; see packing.rs. A step loads WORDS words of each pixel at once, or one channel if WORDS is 0.
//
// Sums are floats, whatever is stored. With HALF, runs of RUN_BYTES of each pixel are added up in mediump first, which a
// Mali does in pairs of halves. With HALF_SUMS the runs' total is mediump too, which leaves registers for a larger tile.

#define QUADS (COLUMNS / 4)
#define LINES (WORDS == 0 ? 1 : WORDS)
#define LINE_VECTORS 8
// The base-2 logarithm of a step's bytes, which turns a byte of the input into an index of its array.
#define STEP_BITS (LINES == 4 ? 4 : LINES == 2 ? 3 : 2)
#define PART (SPLIT != 0 ? get_local_id(2) : 0)
#define PART_BITS (SPLIT != 0 ? GROUP_BITS(2) : 0)
#define EACH_SUM(statement) EACH_ROW(EACH_QUAD(statement))
#define SUM sums[r * QUADS + q]
// The weights for the word `k` and the quad `q`, in the step whose first vector is `first`.
#define LINE(first) packed_data[first + k * LINE_VECTORS + q * (LINE_VECTORS / QUADS)]

#if WORDS == 2
#define as_step(words) uvec4(words, 0u, 0u)
#else
#define as_step uvec4
#endif

// Where a tile lies: its first channel, and its first pixel as a row of the tail. Its pixels are `apart` from each
// other, and it stores those from `from` up to `to`.
struct Tile {
    int column, pixel, apart, from, to;
};

ConvShape conv;
#if HALF_SUMS
mediump vec4 sums[ROWS * QUADS];
#else
vec4 sums[ROWS * QUADS];
#endif
// The present step's words of each pixel.
uvec4 step_words[ROWS];

void start() {
    conv = SHAPE;
    EACH_SUM(SUM = vec4(0.0);)
}

// The work-item's x or y. Where they are needed again after the sums, they are found with `again` set to a 0 that the
// compiler cannot see. It then works the tile out anew, rather than keep it in registers throughout.
#define ITEM(axis, again) (get_global_id(axis) + (again))

// The tile of a kernel whose tiles lie within one `line`, which counts through the batch and the output's rows. Its
// first pixel is at `x` there. An item beyond the output gets a tile with nothing to store.
Tile find_tile(int again, out int line, out int x) {
    int column = ITEM(0, again) * COLUMNS, index = ITEM(1, again), width = conv.sweep.output_width;
    line = index_over(index, conv.row_tiles);
    int across = index - line * int(conv.row_tiles.value);
#if TRANSPOSED
    // Its pixels are a stride apart, so that the same taps reach them all.
    int apart = min(conv.sweep.stride_x, width), phase = take_index(across, apart);
    x = across * apart * ROWS + phase;
    int pixels = (width - x + apart - 1) / apart;
#else
    x = across * ROWS;
    int apart = 1, pixels = width - x;
#endif
    return Tile(column, line * width + x, apart, 0, column < conv.columns && index < conv.tiles ? pixels : 0);
}

// The index of a tile's first vector of weights.
int first_line(int column) {
    return ((packed_offset + (column >> 5) * conv.panel_bytes) >> 4) + int(uint(column & 31) / uint(COLUMNS));
}

// EACH_STEP(i, end, stride, statement) is a loop over steps, whose statement adds to each PARTIAL_SUM.
#if HALF
mediump vec4 run[ROWS * QUADS];
#define PARTIAL_SUM run[r * QUADS + q]
#define EACH_STEP(i, end, stride, statement)                                                                           \
    while (i < end) {                                                                                                  \
        EACH_SUM(PARTIAL_SUM = vec4(0.0);)                                                                             \
        for (int run_end = min(i + (stride) * (RUN_BYTES >> STEP_BITS), end); i < run_end; i += stride) statement      \
        EACH_SUM(SUM += PARTIAL_SUM;)                                                                                  \
    }

mediump vec4 multiply(mediump vec4 sum, uint word, uvec4 line) {
    mediump vec2 pixel = unpackHalf2x16(word);
    mediump vec4 first = vec4(unpackHalf2x16(line.x), unpackHalf2x16(line.y));
    mediump vec4 second = vec4(unpackHalf2x16(line.z), unpackHalf2x16(line.w));
    return sum + pixel.x * first + pixel.y * second;
}
#else
#define PARTIAL_SUM SUM
#define EACH_STEP(i, end, stride, statement) for (; i < end; i += stride) statement

vec4 multiply(vec4 sum, uint word, uvec4 line) {
#if ARITHMETIC == 0
    return sum + uintBitsToFloat(word) * uintBitsToFloat(line);
#else
    vec2 pixel = from_halves(word);
    return sum + pixel.x * from_halves(line.xy) + pixel.y * from_halves(line.zw);
#endif
}
#endif

// Multiplies `step_words` by their lines, from the vector `weights` on.
void multiply_lines(int weights) {
    EACH_LINE(EACH_QUAD({
        uvec4 line = LINE(weights);
        EACH_ROW(PARTIAL_SUM = multiply(PARTIAL_SUM, step_words[r][k], line);)
    }))
}

// Stores four channels of a pixel, from `column` of the packed weights on, unless they are beyond their group.
void store_channels(int pixel, int column, vec4 result) {
    int group = GROUPED != 0 ? column / conv.group_columns : 0;
    int within = column - group * conv.group_columns, channel = group * conv.group_width + within;
#if RAGGED_GROUPS
    for (int lane = 0; lane < min(4, conv.group_width - within); ++lane, result = result.yzwx) {
        store1(pixel, channel + lane, result.x);
    }
#else
    if (within < conv.group_width) {
        store4(pixel, channel, result);
    }
#endif
}

#if SPLIT
shared vec4 partials[GROUP_ITEMS * ROWS * QUADS];

void store_tile(Tile tile) {
    int parts = get_local_size(2), tasks = GROUP_ITEMS >> PART_BITS, item = int(gl_LocalInvocationID.x);
    EACH_SUM(partials[(r * QUADS + q) * GROUP_ITEMS + item] = SUM;)
    LOCAL_BARRIER();
    for (int i = tile.from * QUADS + PART; i < min(tile.to, ROWS) * QUADS; i += parts) {
        vec4 total = vec4(0.0);
        for (int other = item & (tasks - 1); other < GROUP_ITEMS; other += tasks) {
            total += partials[i * GROUP_ITEMS + other];
        }
        int column = tile.column + (i & (QUADS - 1)) * 4, row = int(uint(i) / uint(QUADS));
        store_channels(tile.pixel + row * tile.apart, column, finish_sums(read_entries(conv.finishing, column), total));
    }
}
#else
// One copy of the tail for all rows builds much sooner. The rows move up, so that they stay in registers.
void store_tile(Tile tile) {
    vec4 results[ROWS * QUADS];
    EACH_QUAD({
        Entries entries = read_entries(conv.finishing, tile.column + q * 4);
        EACH_ROW(results[r * QUADS + q] = finish_sums(entries, SUM);)
    })
    for (int row = 0; row < min(tile.to, ROWS); ++row) {
        if (row >= tile.from) {
            EACH_QUAD(store_channels(tile.pixel + row * tile.apart, tile.column + q * 4, results[q]);)
        }
        EACH_SUM(results[r * QUADS + q] = results[min(r + 1, ROWS - 1) * QUADS + q];)
    }
}
#endif
