// The input stage for a batch of crops. A work-item computes all channels of one pixel of one image.
//
// Each of the four pixels around a point becomes a colour before they are blended, as if the whole frame had been
// converted first. One that lies outside the frame has the colour of the bars. regions.rs has the same steps.

// The point of the frame under a pixel of the image, where pixels' centres are whole numbers. This one is outside.
#define NOWHERE (float2)(-1.0f)

INLINE float2 point_in_box(float2 low, float2 high, float2 image, float2 pixel) {
    const float2 size = high - low, turned = TURNS % 2 ? size.yx : size;
    const float2 shown = LETTERBOX ? fmin(fmax(floor(turned * image.yx / turned.yx + 0.501f), 1.0f), image) : image;
    const float2 share = (pixel + 0.5f - floor((image - shown) * 0.5f)) / shown;
    const float x = share.x, y = share.y;
    const float2 along = TURNS == 0 ? share : TURNS == 1 ? (float2)(y, 1 - x) : TURNS == 2 ? 1 - share : (float2)(1 - y, x);
    const bool has_area = size.x > 0 && size.y > 0 && size.x < INFINITY && size.y < INFINITY;
    const float2 point = fmax(fmin(fma(along, size, low - 0.5f), high - 1), low);
    return has_area && x > 0 && x < 1 && y > 0 && y < 1 ? point : NOWHERE;
}

// The rows of the warp take the frame to the image, so this inverts them.
INLINE float2 point_in_warp(float3 to_x, float3 to_y, float2 pixel) {
    const float x = pixel.x - to_x.z, y = pixel.y - to_y.z;
    const float determinant = to_x.x * to_y.y - to_x.y * to_y.x;
    return (float2)(to_y.y * x - to_x.y * y, to_x.x * y - to_y.x * x) / determinant;
}

// Also takes the tensor `regions`.
kernel void crops(PARAMETERS) {
    const InputStageShape stage = SHAPE;
    const int column = get_global_id(0), row = get_global_id(1), crop = get_global_id(2);
    if (column >= stage.width || row >= stage.height || crop >= stage.images) {
        return;
    }
    const float2 pixel = (float2)((float)column, (float)row);
    const int first = crop * stage.region_strides[0];
#define REGION(i, j) read_regions(regions + regions_offset, first + i * stage.region_strides[1] + j * stage.region_strides[2])
#if WARPS
#define WARP_ROW(i) (float3)(REGION(i, 0), REGION(i, 1), REGION(i, 2))
    const float2 anywhere = point_in_warp(WARP_ROW(0), WARP_ROW(1), pixel);
#else
#define CORNER(i) (float2)(REGION(i, 0), REGION((i + 1), 0))
    const float2 anywhere = point_in_box(CORNER(0), CORNER(2), (float2)((float)stage.width, (float)stage.height), pixel);
#endif
    const int width = FRAME_SIDE(0), height = FRAME_SIDE(1);
    // This also takes NaN outside.
    const float2 point = fmin(fmax(anywhere, -1.0f), (float2)((float)width, (float)height)), corner = floor(point);
    const float2 weight = point - corner;

    float3 colour = 0;
    for (int tap = 0; tap < 4; ++tap) {
        const int x = (int)corner.x + tap % 2, y = (int)corner.y + tap / 2;
        float3 own = BARS;
        if (x >= 0 && x < width && y >= 0 && y < height) {
#define SAMPLE(i) component(frame + frame_offset, stage.last_byte, geometry.components[i], x, y)
            COLOUR(own)
        }
        const float share = (tap % 2 ? weight.x : 1 - weight.x) * (tap / 2 ? weight.y : 1 - weight.y);
        colour = fma(own, (float3)share, colour);
    }
    STORE_PIXEL((crop * stage.height + row) * stage.width + column, colour)
}
