// Non-maximum suppression. A work-group of PARTS items handles one class of one image, and keeps one box in each round.
//
// Each item owns every PARTS-th box and holds its head: the best of them that is still alive. It searches for another
// only when that one is kept or suppressed. The boxes kept so far are read back from the output,
// which the caller may have aliased, so their indices are clamped.

#pragma OPENCL FP_CONTRACT OFF

typedef struct {
    float score;
    int index;
} Candidate;

INLINE bool precedes(Candidate a, Candidate b) {
    return a.index >= 0 && (b.index < 0 || a.score > b.score || (a.score == b.score && a.index < b.index));
}

// The low corner and the high one.
INLINE float4 corners(Bytes boxes, int at, int step) {
    const float2 a = (float2)(read_boxes(boxes, at), read_boxes(boxes, at + step));
    const float2 b = (float2)(read_boxes(boxes, at + 2 * step), read_boxes(boxes, at + 3 * step));
    const float2 low = CENTRED ? a - 0.5f * b : fmin(a, b), high = CENTRED ? a + 0.5f * b : fmax(a, b);
    // Widening a vector crashes Oclgrind.
    return (float4)(low.x, low.y, high.x, high.y);
}

INLINE bool overlaps(float4 a, float4 b, float limit) {
    const float2 common = fmin(a.hi, b.hi) - fmax(a.lo, b.lo), first = a.hi - a.lo, second = b.hi - b.lo;
    const float area = common.x * common.y;
    return common.x > 0 && common.y > 0 && area / (first.x * first.y + second.x * second.y - area) > limit;
}

#define BOX(i) corners(boxes + boxes_offset, image * nms.box_strides[0] + (i) * nms.box_strides[1], nms.box_strides[2])
#define SCORE(i) read_scores(scores + scores_offset, first_score + (i) * nms.score_strides[2])
#define KEPT(i) clamp(read_kept(kept + kept_offset, first_kept + (i) * nms.kept_strides[2]), 0, nms.boxes - 1)
#if LABELLED
#define LABEL(i) read_labels(labels + labels_offset, image * nms.label_strides[0] + (i) * nms.label_strides[1])
#else
#define LABEL(i) 0
#endif
#define DROPS(a, b) (LABEL(a) == LABEL(b) && overlaps(BOX(a), BOX(b), nms.max_overlap))

// Takes the tensors `boxes`, `scores` and, if LABELLED, `labels`, and the output again as `kept`.
kernel void suppress(PARAMETERS) {
    local Candidate heads[PARTS];
    const SuppressionShape nms = SHAPE;
    const int part = get_local_id(0), row = get_group_id(0), image = row / nms.classes, kind = row % nms.classes;
    const int first_score = image * nms.score_strides[0] + kind * nms.score_strides[1];
    const int first_kept = image * nms.kept_strides[0] + kind * nms.kept_strides[1];

    // With the index -1, a dead head stands before every box, and a live one after the last.
    Candidate head = {0, -1};
    // Mesa would keep a `bool` in 8 bits, which its compiler for Midgard cannot make of a comparison.
    int alive = false;
    int count = 0;
    for (; count < nms.limit; ++count) {
        while (!alive) {
            Candidate next = {0, -1};
            for (int i = part; i < nms.boxes; i += PARTS) {
                const Candidate box = {SCORE(i), i};
                if (box.score > nms.min_score && (head.index < 0 || precedes(head, box)) && precedes(box, next)) {
                    next = box;
                }
            }
            head = next;
            alive = true;
            for (int i = 0; i < count && head.index >= 0 && alive; ++i) {
                alive = !DROPS(head.index, KEPT(i));
            }
        }
        heads[part] = head;
        barrier(CLK_LOCAL_MEM_FENCE);
        Candidate best = heads[0];
        for (int i = 1; i < PARTS; ++i) {
            best = precedes(heads[i], best) ? heads[i] : best;
        }
        if (part == 0 && best.index >= 0) {
            store1(TAIL_ARGUMENTS, row, count, best.index);
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (best.index < 0) {
            break;
        }
        if (head.index >= 0) {
            alive = head.index != best.index && !DROPS(head.index, best.index);
        }
    }
    for (int i = count + part; i < nms.limit; i += PARTS) {
        store1(TAIL_ARGUMENTS, row, i, -1);
    }
}
