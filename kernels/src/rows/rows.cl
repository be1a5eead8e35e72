// What the kernels that work along rows share. A row is the elements that are reduced or normalised together.
//
// The items along PART_AXIS of a work-group share one row, and the other axis counts rows. PART_AXIS is 0 where a row's
// elements are adjacent in memory, so that neighbouring items read neighbouring elements either way.
//
// Each kernel takes the tensor `input`, and up to 16 bytes of local memory for each item.

#define PART LOCAL_ID(PART_AXIS)
#define PARTS LOCAL_SIZE(PART_AXIS)
#define ROW GLOBAL_ID(1 - PART_AXIS)

// Visits this item's share of the row. An item past the last row has none, yet must reach every barrier.
#define FOR_EACH(i, rows) for (int i = ROW < rows.count ? PART : rows.size; i < rows.size; i += PARTS)
#define ELEMENT(i, rows) load_input(start + locate_in(rows.elements, ELEMENT_RANK, i))
#define START(rows) locate(rows.starts, min(ROW, rows.count - 1))

// Defines a function that combines the values of the items that share a row, and gives the result to each.
// It follows LOCAL_ARRAY(T).
#define ACROSS_PARTS(name, T, combine)                                                                                 \
    INLINE T name(Partials partials, T value) {                                                                        \
        const int first = LOCAL_ID(1 - PART_AXIS) * PARTS, own = first + PART;                                         \
        PARTIAL(own) = value;                                                                                          \
        LOCAL_BARRIER();                                                                                               \
        for (int gap = PARTS / 2; gap > 0; gap /= 2) {                                                                 \
            if (PART < gap) {                                                                                          \
                PARTIAL(own) = combine(PARTIAL(own), PARTIAL(own + gap));                                              \
            }                                                                                                          \
            LOCAL_BARRIER();                                                                                           \
        }                                                                                                              \
        value = PARTIAL(first);                                                                                        \
        LOCAL_BARRIER();                                                                                               \
        return value;                                                                                                  \
    }

#define PLUS(a, b) ((a) + (b))
