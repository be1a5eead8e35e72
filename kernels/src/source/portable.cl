
// The subset of OpenCL C that a GLSL compiler takes too, after shader/portable.glsl. A portable kernel
//
// - has no pointer. For a tensor `t` it calls `load_t(i)`, `load4_t(i)` or `save_t(i, value)` with an element's index;
// - converts between int, uint and float only with the macros here, and writes `1.0f` for a float;
// - tests only comparisons, so a flag is `FLAG != 0`, and uses no name in `#if` that may be undefined;
// - does arithmetic on values that may be 64 bits wide only with `plus`, `times`, `is_below` and `QUOTIENT`;
// - avoids the names that GLSL reserves, such as `input`, `filter` and `sample`, and calls no field `length`.

#define KERNEL(name) kernel void name(PARAMETERS)
#define STRUCT(name, fields) typedef struct { fields } name;
#define STORE1(row, column, value) store1(TAIL_ARGUMENTS, row, column, value)
#define STORE4(row, column, value) store4(TAIL_ARGUMENTS, row, column, value)

#define GLOBAL_ID(axis) ((int)get_global_id(axis))
#define LOCAL_ID(axis) ((int)get_local_id(axis))
#define LOCAL_SIZE(axis) ((int)get_local_size(axis))

#define to_int(x) ((int)(x))
#define to_uint(x) ((uint)(x))
#define to_long(x) ((long)(x))
#define to_float(x) ((float)(x))
// A vector of type T, from one value for all its lanes or from four.
#define SPLAT(T, x) ((T)(x))
#define FOUR(T, x, y, z, w) ((T)(x, y, z, w))

// WRAPPING is the type in which they wrap.
#define plus(a, b) ((WRAPPING)(a) + (b))
#define times(a, b) ((WRAPPING)(a) * (b))
#define is_below(a, b) ((a) < (b))

// A work-group's local memory holds one T for each item. A function that uses it takes `Partials partials`.
#define LOCAL_ARRAY(T) typedef T Partial;
#define PARTIAL(i) ((local Partial *)partials)[i]
typedef local void *Partials;
#define LOCAL_BARRIER() barrier(CLK_LOCAL_MEM_FENCE)

// Whether two tensors start at the same place.
#define IS_SAME_MEMORY(a, b) (a + a##_offset == b + b##_offset)

