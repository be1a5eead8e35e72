// Scattering, turned into gathering so that the result does not depend on the order in which work-items run.
//
// The output is a row of slots, each a slice of one or more elements. `heads` holds the first update of each slot, or
// -1. With a reduction (COMBINE above 0), `links` holds the update after each, so a slot's updates form a list, which is
// sorted. Without one, only the last update counts.
//
// COMBINE: 0 replace, 1 add, 2 multiply, 3 minimum, 4 maximum, 5 mean.

#define INTS(name) ((global int *)(name + name##_offset))

#if STAGE == 0
kernel void clear_slots(PARAMETERS) {
    const ScatterShape scatter = SHAPE;
    if (get_global_id(0) < scatter.slots) {
        INTS(heads)[get_global_id(0)] = -1;
    }
}

#elif STAGE == 1
// Takes the tensor `indices`. A work-item finds the slot of one update from its COORDINATES numbers.
kernel void link_updates(PARAMETERS) {
    const ScatterShape scatter = SHAPE;
    const int update = get_global_id(0);
    if (update >= scatter.count) {
        return;
    }
    const int tuple = locate(scatter.indices, update);
    int slot = locate(scatter.places, update), outside = 0;
    // Leaving the loop early would keep Mesa from unrolling it, and the shape's arrays in memory.
    UNROLL for (int i = 0; i < COORDINATES; ++i) {
        const indices_t given = read_indices(indices + indices_offset, tuple + i * scatter.coordinate_stride);
        const indices_t at = given < 0 && FROM_END ? given + scatter.extents[i] : given;
        const bool is_inside = at >= 0 && at < scatter.extents[i];
        outside += is_inside ? 0 : 1;
        slot += (is_inside ? (int)at : 0) * scatter.strides[i];
    }
    if (outside > 0) {
        return;
    }
#if COMBINE
    INTS(links)[update] = atomic_xchg(INTS(heads) + slot, update);
#else
    atomic_max(INTS(heads) + slot, update);
#endif
}

#elif STAGE == 2
// A work-item sorts the list of one slot. Each pass merges neighbouring runs, which then are twice as long.
kernel void sort_updates(PARAMETERS) {
    const ScatterShape scatter = SHAPE;
    const int slot = get_global_id(0);
    if (slot >= scatter.slots) {
        return;
    }
    global int *next = INTS(links);
    int head = INTS(heads)[slot];
    for (int run = 1, merges = 2; head >= 0 && merges > 1; run *= 2) {
        int left = head, last = -1;
        for (merges = 0; left >= 0; ++merges) {
            int right = left, in_left = 0, in_right = run;
            for (; in_left < run && right >= 0; ++in_left) {
                right = next[right];
            }
            while (in_left > 0 || (in_right > 0 && right >= 0)) {
                const bool takes_left = in_left > 0 && (in_right == 0 || right < 0 || left < right);
                const int taken = takes_left ? left : right;
                if (takes_left) {
                    left = next[left], --in_left;
                } else {
                    right = next[right], --in_right;
                }
                if (last < 0) {
                    head = taken;
                } else {
                    next[last] = taken;
                }
                last = taken;
            }
            left = right;
        }
        next[last] = -1;
    }
    INTS(heads)[slot] = head;
}

#else
// Integers are combined in 64 bits, and wrap. A NaN stays.
#if INTEGER
typedef long total_t;
#define WRAPPING(value) (ulong)(value)
#else
typedef float total_t;
#define WRAPPING(value) (value)
#endif

INLINE total_t combine(total_t total, total_t value) {
#if COMBINE == 2
    return WRAPPING(total) * WRAPPING(value);
#elif COMBINE == 3
    return value < total || value != value ? value : total;
#elif COMBINE == 4
    return value > total || value != value ? value : total;
#else
    return WRAPPING(total) + WRAPPING(value);
#endif
}

// Takes the tensor `updates`, and with DATA `data`. A work-item computes one element.
kernel void scatter(PARAMETERS) {
    const ScatterShape scatter = SHAPE;
    const uint index = get_global_id(0), slot = index / scatter.slice_length;
    if (slot >= scatter.slots) {
        return;
    }
    updates += updates_offset;
    const int within = locate(scatter.update_slice, index - slot * scatter.slice_length);
    int update = read_i32(heads + heads_offset, slot);
#if DATA
    const updates_t old = read_data(data + data_offset, locate(scatter.data, index));
#else
    const updates_t old = scatter.zero;
#endif
#if COMBINE
    total_t total = old;
    int count = 1;
    for (; update >= 0; update = read_i32(links + links_offset, update), ++count) {
        total = combine(total, read_updates(updates, locate(scatter.updates, update) + within));
    }
#if COMBINE == 5 && INTEGER
    const long quotient = QUOTIENT(total, (long)count);
    total = quotient * count > total ? quotient - 1 : quotient;
#elif COMBINE == 5
    total = count > 1 ? total / count : total;
#endif
    store1(TAIL_ARGUMENTS, index, 0, total);
#else
    store1(TAIL_ARGUMENTS, index, 0, update < 0 ? old : read_updates(updates, locate(scatter.updates, update) + within));
#endif
}
#endif
