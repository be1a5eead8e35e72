
// Winograd's transforms for a 3x3 filter and tiles of HEIGHT x WIDTH pixels; see mod.rs.
//
// A work-item does one channel of one tile, in floats whatever is stored: x counts channels and y tiles. Both kernels
// are bound by memory, and neighbouring items touch adjacent values.
//
// Registers: a tile of the input, and about 16 more.

// The input tile. One that is a single pixel high is transformed only across, and its rows share planes.
#define DOWN (HEIGHT + 2)
#define ACROSS (WIDTH + 2)
#define PLANES_DOWN (HEIGHT == 1 ? 1 : DOWN)

// A tile's image, and its top row and left column in the output.
typedef struct {
    int batch, y, x;
} Place;

INLINE Place find_tile(const TransformShape transform, uint tile) {
    const uint line = index_over(tile, transform.tiles_across), batch = index_over(line, transform.tiles_down);
    const uint down = line - batch * transform.tiles_down.value, across = tile - line * transform.tiles_across.value;
    const Place place = {batch, down * HEIGHT, across * WIDTH};
    return place;
}

#define D(i) d[(i) * step]

#if INPUT_TRANSFORM

// Multiplies a row or column by B transposed, in place.
INLINE void transform_input(float *d, int step, const int outputs) {
    if (outputs == 2) {
        const float first = D(0) - D(2), sum = D(1) + D(2), difference = D(2) - D(1), last = D(1) - D(3);
        D(0) = first, D(1) = sum, D(2) = difference, D(3) = last;
        return;
    }
    const float first = D(0) - 2.5f * D(2) + D(4), last = D(1) - 2.5f * D(3) + D(5);
    const float even_a = D(4) - 2.0f * D(2), odd_a = D(3) - 2.0f * D(1);
    const float even_b = D(4) - 0.5f * D(2), odd_b = D(3) - 0.5f * D(1);
    D(0) = first, D(5) = last;
    D(1) = even_a + M_SQRT1_2_F * odd_a, D(2) = even_a - M_SQRT1_2_F * odd_a;
    D(3) = even_b + M_SQRT2_F * odd_b, D(4) = even_b - M_SQRT2_F * odd_b;
}

// Takes the image `input`, and writes each value of a transformed tile to its plane of `planes`.
kernel void winograd_input(PARAMETERS) {
    const TransformShape transform = SHAPE;
    const uint channel = get_global_id(0), tile = get_global_id(1);
    if (channel >= transform.channels || tile >= transform.tiles) {
        return;
    }
    const Place place = find_tile(transform, tile);
    const int top = place.y - transform.top, left = place.x - transform.left;
    const ImageStrides bytes = transform.bytes;
    const uint image = input_offset + (uint)place.batch * bytes.batch + channel * bytes.channel;

    float d[DOWN * ACROSS];
    uint row = image + (uint)top * bytes.row + (uint)left * bytes.pixel;
    UNROLL for (int y = 0; y < DOWN; ++y, row += bytes.row) {
        // A pixel outside reads the image's first, and gives 0.
        const uint width = (uint)(top + y) < transform.height ? transform.width : 0;
        uint at = row;
        UNROLL for (int x = 0; x < ACROSS; ++x, at += bytes.pixel) {
            const bool inside = (uint)(left + x) < width;
            const float value = read_input(advance(input, inside ? at : image), 0);
            d[y * ACROSS + x] = inside ? value * transform.input_scale : 0.0f;
        }
        transform_input(d + y * ACROSS, 1, WIDTH);
    }
    UNROLL for (int x = 0; x < ACROSS && HEIGHT > 1; ++x) transform_input(d + x, ACROSS, HEIGHT);
    const uint first = planes_offset + tile * transform.tile_bytes + channel * PLANE_VALUE_BYTES;
    Bytes to = advance(planes, first);
    UNROLL for (int y = 0; y < DOWN; ++y) {
        to = HEIGHT > 1 ? to : advance(planes, first + y * transform.channels * PLANE_VALUE_BYTES);
        UNROLL for (int x = 0; x < ACROSS; ++x, to = advance(to, transform.plane_bytes)) {
            write_plane((global uchar *)to, 0, d[y * ACROSS + x]);
        }
    }
}

#else

// Multiplies a row or column by A transposed. The result is its first `outputs` values.
INLINE void transform_output(float *d, int step, const int outputs) {
    const float even_a = D(1) + D(2), odd_a = D(1) - D(2);
    if (outputs == 2) {
        D(0) += even_a, D(1) = odd_a - D(3);
        return;
    }
    const float even_b = D(3) + D(4), odd_b = D(3) - D(4);
    D(0) += even_a + even_b;
    D(1) = M_SQRT1_2_F * odd_a + M_SQRT2_F * odd_b;
    D(2) = 0.5f * even_a + 2.0f * even_b;
    D(3) = D(5) + 0.5f * M_SQRT1_2_F * odd_a + 2.0f * M_SQRT2_F * odd_b;
}

// Stores the first `columns` of a tile's row, with the channel's bias and scale.
INLINE void store_row(TAIL_PARAMETERS, int pixel, int columns, int channel, const float *row, float2 entry) {
    REPEAT(x, WIDTH, if (x < columns) store1(TAIL_ARGUMENTS, pixel + x, channel, row[x] * entry.y + entry.x))
}

// Takes the planes of `products`, and each channel's bias and scale in `tables`.
kernel void winograd_output(PARAMETERS) {
    const TransformShape transform = SHAPE;
    const uint channel = get_global_id(0), tile = get_global_id(1);
    if (channel >= transform.channels || tile >= transform.tiles) {
        return;
    }
    float d[PLANES_DOWN * ACROSS];
    Bytes from = advance(products, products_offset + tile * transform.tile_bytes + channel * PLANE_VALUE_BYTES);
    UNROLL for (int y = 0; y < PLANES_DOWN; ++y) {
        UNROLL for (int x = 0; x < ACROSS; ++x, from = advance(from, transform.plane_bytes)) {
            d[y * ACROSS + x] = read_products(from, 0);
        }
        transform_output(d + y * ACROSS, 1, WIDTH);
    }
    UNROLL for (int x = 0; x < WIDTH && HEIGHT > 1; ++x) transform_output(d + x, ACROSS, HEIGHT);

    const float2 entry = *(global const float2 *)advance(tables, tables_offset + channel * 8);
    const Place place = find_tile(transform, tile);
    const int pixel = (place.batch * transform.height + place.y) * transform.width + place.x;
    REPEAT(y, HEIGHT, {
        const int columns = place.y + y < transform.height ? transform.width - place.x : 0;
        store_row(TAIL_ARGUMENTS, pixel + y * transform.width, columns, channel, d + y * ACROSS, entry);
    })
}
#endif
