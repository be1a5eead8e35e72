// Top-k by counting. A work-item finds the rank of one element, and stores its index there if that is below k.
//
// It stops once k elements beat its own, so a row costs about k * length * ln(length / k) reads in all. It looks at
// its nearest neighbours first, which keeps sorted and smooth rows as cheap as random ones.

#if FLOAT
typedef int Key;
// An integer in the order of the float, with -0 equal to 0 and NaN above everything.
INLINE Key ordered(float x) { return isnan(x) ? INT_MAX : x < 0 ? -as_int(fabs(x)) : as_int(fabs(x)); }
#else
typedef input_t Key;
INLINE Key ordered(input_t x) { return x; }
#endif

#define KEY(i) (ordered(read_input(input + input_offset, start + (i) * top.stride)) ^ (LARGEST ? 0 : -1))

// Takes the tensor `input`.
kernel void top_k(PARAMETERS) {
    const TopKShape top = SHAPE;
    const int row = (uint)get_global_id(0) / top.length, index = get_global_id(0) - row * top.length;
    if (row >= top.rows) {
        return;
    }
    const int start = locate(top.starts, row), after = top.length - 1 - index;
    const Key own = KEY(index);
    int rank = 0;
    for (int gap = 1; gap <= max(index, after) && rank < top.k; ++gap) {
        rank += gap <= index && KEY(index - gap) >= own;
        rank += gap <= after && KEY(index + gap) > own;
    }
    if (rank < top.k) {
        store1(TAIL_ARGUMENTS, row, rank, index);
    }
}
