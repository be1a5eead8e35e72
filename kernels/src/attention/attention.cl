// Attention that holds only one block of scores at a time. x counts tiles of ROWS queries, and z the heads of all
// batches. The items along y are the *parts* of one tile. They form *teams* of neighbours, and each team keeps a softmax
// of its own over the keys that it has seen. For each block of keys:
//
// 1. Each item scores its own COLUMNS keys, which is 1 or 4, against the tile's queries.
// 2. The team agrees on each query's largest score so far. Each item turns its scores into weights, and rescales what
//    it has summed under the old largest score.
// 3. Each item adds the team's keys to its own four columns of the result.
//
// At the end the teams are added up. A team has an item for every four columns; in a group too small for that, all is
// repeated for the next columns. What outlives a step is in local memory, which leaves the registers to the products.
//
// Takes the queries as `input` (see rotation.cl), `keys`, `values`, and a `mask` if ADDED_MASK or BOOLEAN_MASK.
// KEY_VECTORS, VALUE_VECTORS: those rows are aligned vectors. SOFTCAP: scores go through a tanh.

#define PART ((int)get_local_id(1))
#define PARTS ((int)get_local_size(1))

// Mesa keeps a value in a register from where it is first computed, so these are spelled out where they are needed.
// An item past the end repeats the last query or key, since it must reach every barrier.
#define TEAM_SIZE min(s.team_size, PARTS)
#define MEMBER (PART & (TEAM_SIZE - 1))
#define LEADER (PART - MEMBER)
#define COLUMN (first_column + 4 * MEMBER)
#define PLANE min((int)get_global_id(2), s.planes - 1)
#define BATCH ((int)((uint)PLANE / (uint)s.heads))
#define HEAD (PLANE - BATCH * s.heads)
#define QUERY(r) min((int)get_global_id(0) * ROWS + (r), s.queries - 1)
#define HEAD_START(strides, sharing) (batch * strides.batch + (int)((uint)head / (uint)(sharing)) * strides.head)
#define START(strides, r) (HEAD_START(strides, 1) + QUERY(r) * strides.position)
// A query sees the keys up to this far ahead of its own index.
#define AHEAD (s.causal ? s.keys - s.queries : s.keys)

// The vectors that each item has in `partials`. The first three have a lane for each query.
#define TOP 0                   // The largest of its scores in this block.
#define LARGEST 1               // The largest score that its team has seen.
#define TOTAL 2                 // The sum of its weights.
#define WEIGHTS(r) (3 + r)      // Query r's weights in this block.
#define SUMS(r) (3 + ROWS + r)  // Its columns of query r's result.
#define SLOTS (3 + 2 * ROWS)
#define OF_QUERY(slot, r) ((local float *)&(slot))[r]
#define NEXT_PART ((int)get_local_size(0) * SLOTS)
#define SLOTS_OF(part) (partials + (((int)get_local_id(2) * PARTS + (part)) * NEXT_PART + (int)get_local_id(0) * SLOTS))

#define PER_QUERY(f) (float4)(f(0), f(1 % ROWS), f(2 % ROWS), f(3 % ROWS))
#if COLUMNS == 1
#define PER_KEY(f, absent) (float4)(f(0), absent, absent, absent)
#define MIXED(sum, p, v) (sum + p.x * v[0])
#else
#define PER_KEY(f, absent) (float4)(f(0), f(1), f(2), f(3))
#define MIXED(sum, p, v) (sum + p.x * v[0] + p.y * v[1] + p.z * v[2] + p.w * v[3])
#endif

// One key at a time leaves too few loads in flight to hide their latency.
#if COLUMNS == 1 && !LIKE_MESA
#define OVERLAP _Pragma("unroll 8")
#else
#define OVERLAP
#endif

// ROWS, since there are at most three dimensions. If Mesa knew that, it would unroll the loops over the slots and
// leave their addresses in registers.
#define OPAQUE_ROWS (LIKE_MESA ? ROWS + (int)get_work_dim() / 4 : ROWS)

#if ROTARY
#define TURNED(r, q, d)                                                                                                \
    turn4(input + input_offset, cosines + cosines_offset, sines + sines_offset,                                        \
          (int3)(START(s.query, r), START(s.cosine, r), START(s.sine, r)),                                             \
          (int3)(s.query.element, s.cosine.element, s.sine.element), s.rotary_width, d, q)
#else
#define TURNED(r, q, d) q
#endif

#define MASK_AT(r, key) read_mask(mask + mask_offset, START(s.mask, r) + (key) * s.mask.element)
#if ADDED_MASK
#define MASKED(score, r, key) (score + MASK_AT(r, key))
#elif BOOLEAN_MASK
#define HIDDEN(score) ((s.adds_hidden_score ? score : 0.0f) + s.hidden_score)
#define MASKED(score, r, key) (clamp(MASK_AT(r, key), 0, 1) == s.hides_where ? HIDDEN(score) : score)
#else
#define MASKED(score, r, key) score
#endif

INLINE float lane(float4 v, int i) { return i == 0 ? v.x : i == 1 ? v.y : i == 2 ? v.z : v.w; }
INLINE float add_products(float sum, float4 a, float4 b) { return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }

// Step 2, between its barriers. `team` are the slots of the team's first item. The scores are in the item's WEIGHTS.
INLINE void weigh(local float4 *own, local const float4 *team, int team_size, bool is_first) {
    // Not minus infinity, so that a hidden key weighs 0 even while no other has been seen.
    float4 tops = (float4)(-FLT_MAX);
    OVERLAP for (int other = 0; other < team_size; ++other) tops = fmax(tops, team[other * NEXT_PART + TOP]);
    for (int r = 0; r < OPAQUE_ROWS; ++r, tops = tops.s1230) {
        const float before = is_first ? tops.x : OF_QUERY(own[LARGEST], r), largest = fmax(before, tops.x);
        const float4 scores = own[WEIGHTS(r)];
#define WEIGHT(c) exp(lane(scores, c) - largest)
        const float4 weights = PER_KEY(WEIGHT, 0.0f);
        const float factor = exp(before - largest), added = weights.x + weights.y + weights.z + weights.w;
        own[WEIGHTS(r)] = weights;
        own[SUMS(r)] = is_first ? (float4)0 : own[SUMS(r)] * factor;
        OF_QUERY(own[TOTAL], r) = is_first ? added : OF_QUERY(own[TOTAL], r) * factor + added;
        OF_QUERY(own[LARGEST], r) = largest;
    }
}

// Adds to this item's total and sums those of the items in its place in the later teams.
INLINE void join_teams(local float4 *own, int team_size) {
    const int next_team = team_size * NEXT_PART, end = PARTS * NEXT_PART;
    for (int r = 0; r < OPAQUE_ROWS; ++r) {
        float largest = -FLT_MAX, total = 0;
        float4 sums = (float4)0;
        OVERLAP for (int at = 0; at < end; at += next_team) largest = fmax(largest, OF_QUERY(own[at + LARGEST], r));
        OVERLAP for (int at = 0; at < end; at += next_team) {
            const float factor = exp(OF_QUERY(own[at + LARGEST], r) - largest);
            total += OF_QUERY(own[at + TOTAL], r) * factor;
            sums += own[at + SUMS(r)] * factor;
        }
        OF_QUERY(own[TOTAL], r) = total;
        own[SUMS(r)] = sums;
    }
}

kernel void attention(PARAMETERS) {
    const AttentionShape s = SHAPE;
    // No query of this work-group sees a key from `end` on.
    const int end = min(s.keys, (int)((get_group_id(0) + 1) * get_local_size(0)) * ROWS + AHEAD);

    for (int first_column = 0; first_column < s.value_depth; first_column += 4 * TEAM_SIZE) {
        // The first block also sets the slots, so it runs even with no keys.
        for (int block = 0; block < max(end, 1); block += PARTS * COLUMNS) {
            const int first_key = block + PART * COLUMNS;
            float products[ROWS][COLUMNS] = {{0}};
            float4 scores[ROWS];
            REPEAT(r, ROWS, scores[r] = (float4)0)
            if (first_key < end) {
#define KEY(c) min(first_key + (c), s.keys - 1)
                const int batch = BATCH, head = HEAD, start = HEAD_START(s.key, s.heads_per_key);
                const int query_start = HEAD_START(s.query, 1);
                OVERLAP for (int d = 0; d < s.depth; d += 4) {
                    float4 q[ROWS];
#define READ_QUERY(r) READ_ROW(input, INPUT_VECTORS, query_start + QUERY(r) * s.query.position, s.query.element, d, s.depth)
                    REPEAT(r, ROWS, q[r] = TURNED(r, READ_QUERY(r), d))
                    REPEAT(c, COLUMNS, {
                        const int row = start + KEY(c) * s.key.position;
                        const float4 k = READ_ROW(keys, KEY_VECTORS, row, s.key.element, d, s.depth);
                        FOUR_FROM(r, 0, ROWS, products[r][c] = add_products(products[r][c], q[r], k))
                    })
                }
            }
            if (s.keys > 0) {
                const int batch = BATCH, head = HEAD;
#define CAPPED(score) (SOFTCAP ? s.softcap * tanh(score / s.softcap) : score)
#define SCORE(c) MASKED(CAPPED(products[r][c] * s.scale), r, KEY(c))
                REPEAT(r, ROWS, scores[r] = PER_KEY(SCORE, 0.0f))
            }
#define VISIBLE(c) (first_key + c < min(end, QUERY(r) + AHEAD + 1) ? lane(scores[r], c) : -INFINITY)
            REPEAT(r, ROWS, scores[r] = PER_KEY(VISIBLE, -INFINITY))
#define BEST(r) fmax(fmax(scores[r].x, scores[r].y), fmax(scores[r].z, scores[r].w))
            local float4 *own = SLOTS_OF(PART);
            own[TOP] = PER_QUERY(BEST);
            barrier(CLK_LOCAL_MEM_FENCE);
            REPEAT(r, ROWS, own[WEIGHTS(r)] = scores[r])
            weigh(own, SLOTS_OF(LEADER), TEAM_SIZE, block == 0);
            barrier(CLK_LOCAL_MEM_FENCE);

            if (COLUMN < s.value_depth) {
                const int batch = BATCH, head = HEAD, start = HEAD_START(s.value, s.heads_per_value);
                const int team_end = min(end, block + (LEADER + TEAM_SIZE) * COLUMNS);
                local const float4 *scorer = SLOTS_OF(LEADER);
                float4 sums[ROWS], v[COLUMNS];
                REPEAT(r, ROWS, sums[r] = own[SUMS(r)])
                OVERLAP for (int key = block + LEADER * COLUMNS; key < team_end; key += COLUMNS, scorer += NEXT_PART) {
#define VALUE_ROW(c) (start + min(key + c, s.keys - 1) * s.value.position)
#define READ_VALUE(c) READ_ROW(values, VALUE_VECTORS, VALUE_ROW(c), s.value.element, COLUMN, s.value_depth)
                    REPEAT(c, COLUMNS, v[c] = READ_VALUE(c))
                    REPEAT(r, ROWS, {
                        const float4 weights = scorer[WEIGHTS(r)];
                        sums[r] = MIXED(sums[r], weights, v);
                    })
                }
                REPEAT(r, ROWS, own[SUMS(r)] = sums[r])
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        local float4 *own = SLOTS_OF(PART);
        if (LEADER == 0) {
            join_teams(own, TEAM_SIZE);
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        if (LEADER == 0 && COLUMN < s.value_depth && get_global_id(2) < s.planes) {
            const int first_query = get_global_id(0) * ROWS;
            for (int r = 0; r < min(ROWS, s.queries - first_query); ++r) {
                float total = 0;
                OVERLAP for (int other = 0; other < TEAM_SIZE; ++other) total += OF_QUERY(SLOTS_OF(other)[TOTAL], r);
                const bool is_zero = !(total > 0) && (s.zeroes_blind_queries || s.keys == 0);
                const float4 mean = is_zero ? (float4)0 : own[SUMS(r)] / total;
                store4(TAIL_ARGUMENTS, PLANE * s.queries + first_query + r, COLUMN, mean);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
