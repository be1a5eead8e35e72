
// Winograd's transforms for a 3x3 filter and tiles of HEIGHT x WIDTH pixels; see mod.rs.
//
// A work-item does one word of one tile, which is LANES channels, in floats whatever is stored: x counts words and y
// tiles.
//
// Registers: LANES tiles of the input, and about 16 more.

#define DOWN (HEIGHT + 2)
#define ACROSS (WIDTH + 2)
#define ROOT_OF_HALF 0.707106781
#define ROOT_OF_TWO 1.41421356

#if LANES == 1
#define Value float
#define store_word store1
#else
#define Value vec2
#define store_word store2
#endif

// The tile, row by row. One that is a single pixel high is transformed only across, and its rows share planes.
Value values[DOWN * ACROSS];

// The value `i` of the row or column that starts at `first`.
#define D(i) values[min(first + i * apart, DOWN * ACROSS - 1)]

// A tile's image, and its top row and left column in the output.
struct Place {
    int batch, y, x;
};

Place find_tile(TransformShape transform, int tile) {
    int line = index_over(tile, transform.tiles_across), batch = index_over(line, transform.tiles_down);
    int down = line - batch * int(transform.tiles_down.value), across = tile - line * int(transform.tiles_across.value);
    return Place(batch, down * HEIGHT, across * WIDTH);
}

#if INPUT_TRANSFORM

// Multiplies a row or column by B transposed, in place.
void transform_input(int first, int apart, int outputs) {
    if (outputs == 2) {
        Value start = D(0) - D(2), sum = D(1) + D(2), difference = D(2) - D(1), end = D(1) - D(3);
        D(0) = start, D(1) = sum, D(2) = difference, D(3) = end;
    } else {
        Value start = D(0) - 2.5 * D(2) + D(4), end = D(1) - 2.5 * D(3) + D(5);
        Value even_a = D(4) - 2.0 * D(2), odd_a = D(3) - 2.0 * D(1);
        Value even_b = D(4) - 0.5 * D(2), odd_b = D(3) - 0.5 * D(1);
        D(0) = start, D(5) = end;
        D(1) = even_a + ROOT_OF_HALF * odd_a, D(2) = even_a - ROOT_OF_HALF * odd_a;
        D(3) = even_b + ROOT_OF_TWO * odd_b, D(4) = even_b - ROOT_OF_TWO * odd_b;
    }
}

// ADJACENT is the number of channels in one load.
Value read_word(int at, int channel_bytes) {
#if ADJACENT == LANES
    return read_input(at);
#else
    return Value(read_input(at), read_input(at + channel_bytes));
#endif
}

// Takes the image `input`, and writes each value of a transformed tile to its plane of `planes`.
void main() {
    TransformShape transform = SHAPE;
    int word = get_global_id(0), tile = get_global_id(1);
    if (word * LANES >= transform.channels || tile >= transform.tiles) {
        return;
    }
    Place place = find_tile(transform, tile);
    ImageStrides bytes = transform.bytes;
    int top = place.y - transform.top, left = place.x - transform.left;
    int image = input_offset + place.batch * bytes.batch + word * LANES * bytes.channel;
    int row = image + top * bytes.row + left * bytes.pixel;
    EACH_INPUT_ROW({
        // A pixel outside reads the image's first, and gives 0.
        int width = uint(top + y) < uint(transform.height) ? transform.width : 0;
        int at = row;
        EACH_INPUT_COLUMN({
            bool is_inside = uint(left + x) < uint(width);
            Value value = read_word(is_inside ? at : image, bytes.channel) * transform.input_scale;
            values[y * ACROSS + x] = is_inside ? value : Value(0.0);
            at += bytes.pixel;
        })
        transform_input(y * ACROSS, 1, WIDTH);
        row += bytes.row;
    })
#if HEIGHT > 1
    EACH_INPUT_COLUMN(transform_input(x, ACROSS, HEIGHT);)
#endif
    int first = planes_offset + tile * transform.tile_bytes + word * 4, to = first;
    EACH_INPUT_ROW({
        to = HEIGHT > 1 ? to : first + y * transform.channels * PLANE_VALUE_BYTES;
        EACH_INPUT_COLUMN(write_planes(to, values[y * ACROSS + x]); to += transform.plane_bytes;)
    })
}

#else

// Multiplies a row or column by A transposed. The result is its first `outputs` values.
void transform_output(int first, int apart, int outputs) {
    Value even_a = D(1) + D(2), odd_a = D(1) - D(2);
    if (outputs == 2) {
        D(0) += even_a, D(1) = odd_a - D(3);
    } else {
        Value even_b = D(3) + D(4), odd_b = D(3) - D(4);
        D(0) += even_a + even_b;
        D(1) = ROOT_OF_HALF * odd_a + ROOT_OF_TWO * odd_b;
        D(2) = 0.5 * even_a + 2.0 * even_b;
        D(3) = D(5) + 0.5 * ROOT_OF_HALF * odd_a + 2.0 * ROOT_OF_TWO * odd_b;
    }
}

// Takes the planes of `products`, and each channel's bias and scale in `tables`.
void main() {
    TransformShape transform = SHAPE;
    int word = get_global_id(0), channel = word * LANES, tile = get_global_id(1);
    if (channel >= transform.channels || tile >= transform.tiles) {
        return;
    }
    int from = products_offset + tile * transform.tile_bytes + word * 4;
    EACH_INPUT_ROW(if (HEIGHT > 1 || y == 0) {
        EACH_INPUT_COLUMN(values[y * ACROSS + x] = read_products(from); from += transform.plane_bytes;)
        transform_output(y * ACROSS, 1, WIDTH);
    })
#if HEIGHT > 1
    EACH_OUTPUT_COLUMN(transform_output(x, ACROSS, HEIGHT);)
#endif
    int last_channel = min(channel + LANES, transform.channels) - 1;
    vec4 entries = vec4(read_tables(tables_offset + channel * 8), read_tables(tables_offset + last_channel * 8));
    Value bias = Value(entries.xz), scale = Value(entries.yw);
    Place place = find_tile(transform, tile);
    int pixel = (place.batch * transform.height + place.y) * transform.width + place.x;
    EACH_OUTPUT_ROW({
        int columns = place.y + y < transform.height ? transform.width - place.x : 0;
        EACH_OUTPUT_COLUMN(if (x < columns) {
            store_word(pixel + y * transform.width + x, channel, values[y * ACROSS + x] * scale + bias);
        })
    })
}
#endif
