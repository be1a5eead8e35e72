// The input stage. A work-item computes all channels of one pixel of the image.
//
// Every pixel format is three components, each with its own place, pitch, step and subsampling. They are blended
// between four pixels of the frame, turned into red, green and blue, and those into the stored values. Every product
// is an explicit fma, so that quantized images round as they do on the host.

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

INLINE float blend(float a, float b, float weight) { return fma(b - a, weight, a); }

INLINE float sample(Bytes frame, const FrameComponent part, const Between x, const Between y) {
    const int left = (x.first >> part.shift_x) * part.step, right = (x.second >> part.shift_x) * part.step;
    const int top = part.offset + (y.first >> part.shift_y) * part.pitch;
    const int bottom = part.offset + (y.second >> part.shift_y) * part.pitch;
    return blend(blend(frame[top + left], frame[top + right], x.weight),
                 blend(frame[bottom + left], frame[bottom + right], x.weight), y.weight);
}

#define COLUMN(matrix, i) (float3)(matrix[0][i], matrix[1][i], matrix[2][i])
#define TRANSFORM(matrix, v) \
    fma(COLUMN(matrix, 0), v.xxx, fma(COLUMN(matrix, 1), v.yyy, fma(COLUMN(matrix, 2), v.zzz, COLUMN(matrix, 3))))

// Takes the bytes of the `frame`, and the per-run parameter `framing`; see framing.rs in bamako-core. That may hold
// anything, so no address depends on it unclamped.
kernel void input_stage(PARAMETERS) {
    const InputStageShape stage = SHAPE;
    const int column = get_global_id(0), row = get_global_id(1);
    if (column >= stage.width || row >= stage.height) {
        return;
    }
    float3 colour = (float3)((float)stage.bars[0], (float)stage.bars[1], (float)stage.bars[2]);
    const Rect crop = framing.crop, content = framing.content;
    if (column - content.x < content.width && row - content.y < content.height) {
#define CENTRE(to) fma(column + 0.5f, to[0], fma(row + 0.5f, to[1], to[2]))
        const Between x = between(CENTRE(framing.to_x), crop.x, crop.width, stage.frame_width);
        const Between y = between(CENTRE(framing.to_y), crop.y, crop.height, stage.frame_height);
#define SAMPLE(i) sample(frame + frame_offset, stage.components[i], x, y)
#if GREY_FRAME
        colour = (float3)(SAMPLE(0));
#else
        const float3 components = (float3)(SAMPLE(0), SAMPLE(1), SAMPLE(2));
        colour = clamp(TRANSFORM(stage.to_rgb, components), 0.0f, 255.0f);
#endif
    }
#if INTEGER
    const int3 rounded = convert_int3_sat(rint(TRANSFORM(stage.to_stored, colour)));
    const int3 stored = clamp(rounded, (int3)stage.lowest, (int3)stage.highest);
#else
    const float3 stored = TRANSFORM(stage.to_stored, colour);
#endif
    const int pixel = row * stage.width + column;
    store1(TAIL_ARGUMENTS, pixel, 0, stored.x);
#if CHANNELS == 3
    store1(TAIL_ARGUMENTS, pixel, 1, stored.y);
    store1(TAIL_ARGUMENTS, pixel, 2, stored.z);
#endif
}
