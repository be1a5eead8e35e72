// The input stage for one image. A work-item computes all channels of one pixel. The components are blended between four
// pixels of the frame, turned into red, green and blue, and those into the stored values.

// The two lines of the frame around a position, and the second one's weight.
typedef struct {
    int first, second;
    float weight;
} Between;

INLINE Between between(float centre, int start, int length, int extent) {
    const int low = clamp(start, 0, extent - 1), high = low + clamp(length, 1, extent - low) - 1;
    const float at = fmin(fmax(centre - 0.5f, (float)low), (float)high);
    const int first = clamp((int)at, low, high);
    const Between lines = {first, min(first + 1, high), at - first};
    return lines;
}

INLINE float sample(Bytes frame, uint last_byte, const FrameComponent part, const Between x, const Between y) {
#define AT(column, row) component(frame, last_byte, part, x.column, y.row)
    const float top = BLEND(AT(first, first), AT(second, first), x.weight);
    const float bottom = BLEND(AT(first, second), AT(second, second), x.weight);
    return BLEND(top, bottom, y.weight);
}

// Also takes the per-run parameter `framing`; see framing.rs in bamako-core.
kernel void input_stage(PARAMETERS) {
    const InputStageShape stage = SHAPE;
    const int column = get_global_id(0), row = get_global_id(1);
    if (column >= stage.width || row >= stage.height) {
        return;
    }
    float3 colour = BARS;
    const Rect crop = framing.crop, content = framing.content;
    if (column - content.x < content.width && row - content.y < content.height) {
#define CENTRE(to) fma(column + 0.5f, to[0], fma(row + 0.5f, to[1], to[2]))
        const Between x = between(CENTRE(framing.to_x), crop.x, crop.width, FRAME_SIDE(0));
        const Between y = between(CENTRE(framing.to_y), crop.y, crop.height, FRAME_SIDE(1));
#define SAMPLE(i) sample(frame + frame_offset, stage.last_byte, geometry.components[i], x, y)
        COLOUR(colour)
    }
    STORE_PIXEL(row * stage.width + column, colour)
}
