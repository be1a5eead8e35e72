// The last step of a detection stage. A work-item writes one row: a kept box in the frame's pixels, its score and its class.

// Takes the tensors `kept`, `boxes`, `scores` and `classes`. With FRAMED it also takes the per-run parameter `framing`.
kernel void pick_boxes(PARAMETERS) {
    const PickBoxesShape pick = SHAPE;
    const int row = get_global_id(0);
    if (row >= pick.rows) {
        return;
    }
    const int index = read_kept(kept + kept_offset, row * pick.kept_stride);
    float2 low = 0, high = 0, rest = 0;
    if (index >= 0 && index < pick.boxes) {
#define VALUE(i) read_boxes(boxes + boxes_offset, index * pick.box_strides[0] + (i) * pick.box_strides[1])
#define PAIR(i) (float2)(VALUE(i + Y_FIRST) * pick.scale[0], VALUE(i + 1 - Y_FIRST) * pick.scale[1])
        const float2 first = PAIR(0), second = PAIR(2);
        float2 a = CENTRED ? first - 0.5f * second : first, b = CENTRED ? first + 0.5f * second : second;
#if FRAMED
#define ALONG(to, point) (to[0] * point.x + to[1] * point.y + to[2])
        a = (float2)(ALONG(framing.to_x, a), ALONG(framing.to_y, a));
        b = (float2)(ALONG(framing.to_x, b), ALONG(framing.to_y, b));
        const Rect limits = framing.crop;
#else
        const Rect limits = pick.image;
#endif
        const float2 start = (float2)((float)limits.x, (float)limits.y);
        const float2 end = start + (float2)((float)limits.width, (float)limits.height);
        low = fmin(fmax(fmin(a, b), start), end), high = fmin(fmax(fmax(a, b), start), end);
        rest.x = read_scores(scores + scores_offset, index * pick.score_stride);
        rest.y = read_classes(classes + classes_offset, index * pick.class_stride);
    }
    store1(TAIL_ARGUMENTS, row, 0, low.x), store1(TAIL_ARGUMENTS, row, 1, low.y);
    store1(TAIL_ARGUMENTS, row, 2, high.x), store1(TAIL_ARGUMENTS, row, 3, high.y);
    store1(TAIL_ARGUMENTS, row, 4, rest.x), store1(TAIL_ARGUMENTS, row, 5, rest.y);
}
