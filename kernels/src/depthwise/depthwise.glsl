
// Depthwise convolution. A work-item computes ROWS pixels of one output row by four channels.
//
// `packed` holds a row of weights for each tap, and then the tables of finish.rs.
// VECTOR: the four channels read adjacent, aligned input channels.
// With FILTER_WIDTH and STRIDE defined, each input pixel of a filter row is loaded once, for all the outputs that use
// it. Otherwise they are loaded tap by tap.

DepthwiseShape depthwise;
vec4 sums[ROWS];
// The byte of the image's first pixel, and without VECTOR each channel's distance from a pixel's start.
int image;
ivec4 channel_bytes;

// The pixel at byte `at`. One outside reads the image's first and gives zeros, so that loads need no branch.
vec4 read_pixel(int at, bool is_inside) {
    at = is_inside ? at : image;
#if VECTOR
    vec4 value = read_input(at);
#else
    ivec4 each = at + channel_bytes;
    vec4 value = vec4(read_input(each.x), read_input(each.y), read_input(each.z), read_input(each.w));
#endif
    return mix(vec4(0.0), value, bvec4(is_inside));
}

// Adds one row of the filter. The pixel `left` is at byte `at`, and those from 0 up to `width` are inside.
void add_row(int at, int left, int width, int weights) {
#ifdef FILTER_WIDTH
    vec4 taps[FILTER_WIDTH];
    EACH_TAP(taps[tap] = read_packed(weights + tap * depthwise.tap_bytes);)
    EACH_PIXEL({
        vec4 value = read_pixel(at, uint(left + i) < uint(width));
        EACH_ROW(if (i >= r * STRIDE && i < r * STRIDE + FILTER_WIDTH) {
            sums[r] += value * taps[clamp(i - r * STRIDE, 0, FILTER_WIDTH - 1)];
        })
        at += depthwise.bytes.pixel;
    })
#else
    for (int tap = 0; tap < depthwise.sweep.filter_width; ++tap, weights += depthwise.tap_bytes) {
        vec4 tap_weights = read_packed(weights);
        EACH_ROW({
            int i = r * depthwise.sweep.stride_x + tap * depthwise.sweep.dilation_x;
            sums[r] += read_pixel(at + i * depthwise.bytes.pixel, uint(left + i) < uint(width)) * tap_weights;
        })
    }
#endif
}

// Takes the image `input`, and the weights in `packed`.
void main() {
    depthwise = SHAPE;
    FilterSweep sweep = depthwise.sweep;
    ImageStrides bytes = depthwise.bytes;
    int channel = get_global_id(0) * 4, tile = get_global_id(1);
    if (channel >= depthwise.channels || tile >= depthwise.tiles) {
        return;
    }
    int line = index_over(tile, depthwise.row_tiles), batch = index_over(line, sweep.output_height);
    int x = (tile - line * int(depthwise.row_tiles.value)) * ROWS, left = x * sweep.stride_x - sweep.left;
    int y = (line - batch * int(sweep.output_height.value)) * sweep.stride_y - sweep.top;
    image = input_offset + batch * bytes.batch + (VECTOR != 0 ? channel * bytes.channel : 0);
    channel_bytes = min(channel + ivec4(0, 1, 2, 3), depthwise.channels - 1) / depthwise.multiplier * bytes.channel;

    EACH_ROW(sums[r] = vec4(0.0);)
    int row = image + y * bytes.row + left * bytes.pixel, weights = packed_offset + channel * 4;
    for (int tap_y = 0; tap_y < sweep.filter_height; ++tap_y) {
        add_row(row, left, uint(y) < uint(sweep.height) ? sweep.width : 0, weights);
        weights += sweep.filter_width * depthwise.tap_bytes;
        y += sweep.dilation_y;
        row += sweep.dilation_y * bytes.row;
    }
    Entries entries = read_entries(depthwise.finishing, channel);
    EACH_ROW(if (r == 0 || x + r < sweep.output_width) {
        store4(line * sweep.output_width + x + r, channel, finish_sums(entries, sums[r]));
    })
}
