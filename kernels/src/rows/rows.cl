// What the kernels that work along rows share. A row is the elements that are reduced or normalised together.
//
// The items along PART_AXIS of a work-group share one row, and the other axis counts rows. PART_AXIS is 0 where a row's
// elements are adjacent in memory, so that neighbouring items read neighbouring elements either way.
//
// Each kernel takes the tensor `input`, and 16 bytes of local memory for each item in `partials`.

#define PART ((int)get_local_id(PART_AXIS))
#define PARTS ((int)get_local_size(PART_AXIS))
#define ROW ((int)get_global_id(1 - PART_AXIS))

// Visits this item's share of the row. An item past the last row has none, yet must reach every barrier.
#define FOR_EACH(i, rows) for (int i = ROW < rows.count ? PART : rows.length; i < rows.length; i += PARTS)
#define ELEMENT(i, rows) read_input(input + input_offset, start + locate_in(rows.elements, ELEMENT_RANK, i))
#define START(rows) locate(rows.starts, min(ROW, rows.count - 1))

// Defines a function that combines the values of the items that share a row, and gives the result to each.
#define ACROSS_PARTS(name, T, combine)                                                                                 \
    INLINE T name(local void *partials, T value) {                                                                     \
        local T *values = (local T *)partials + get_local_id(1 - PART_AXIS) * PARTS;                                   \
        values[PART] = value;                                                                                          \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                                  \
        for (int gap = PARTS / 2; gap > 0; gap /= 2) {                                                                 \
            if (PART < gap) {                                                                                          \
                values[PART] = combine(values[PART], values[PART + gap]);                                              \
            }                                                                                                          \
            barrier(CLK_LOCAL_MEM_FENCE);                                                                              \
        }                                                                                                              \
        value = values[0];                                                                                             \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                                  \
        return value;                                                                                                  \
    }

#define PLUS(a, b) ((a) + (b))
ACROSS_PARTS(sum_across, float, PLUS)
