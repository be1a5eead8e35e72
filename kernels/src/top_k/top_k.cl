// Top-k by counting. A work-item finds the rank of one element, and stores its index there if that is below k.
//
// It stops once k elements beat its own, so a row costs about k * length * ln(length / k) reads in all. It looks at
// its nearest neighbours first, which keeps sorted and smooth rows as cheap as random ones.

#if FLOAT
#define Key int
// An integer in the order of the float, with -0 equal to 0 and NaN above everything.
INLINE Key ordered(float x) { return isnan(x) ? INT_MAX : x < 0.0f ? -as_int(fabs(x)) : as_int(fabs(x)); }
#else
#define Key input_t
INLINE Key ordered(input_t x) { return x; }
#endif

#define KEY(i) (ordered(load_input(start + (i) * top.stride)) ^ (LARGEST != 0 ? 0 : -1))

// Takes the tensor `input`.
KERNEL(top_k) {
    const TopKShape top = SHAPE;
    const int row = to_int(to_uint(GLOBAL_ID(0)) / to_uint(top.size)), index = GLOBAL_ID(0) - row * top.size;
    if (row >= top.rows) {
        return;
    }
    const int start = locate(top.starts, row), after = top.size - 1 - index;
    const Key own = KEY(index);
    int rank = 0;
    for (int gap = 1; gap <= max(index, after) && rank < top.k; ++gap) {
        rank += to_int(gap <= index && KEY(index - gap) >= own);
        rank += to_int(gap <= after && KEY(index + gap) > own);
    }
    if (rank < top.k) {
        STORE1(row, rank, index);
    }
}
