
// What portable.cl defines, in GLSL. It has the rules of the subset.

// GLSL's constants must be known to the compiler.
#define const
#define INLINE
#define UNROLL

#define KERNEL(name) void main()
#define STRUCT(name, fields) struct name { fields };
#define STORE1 store1
#define STORE4 store4

#define GLOBAL_ID get_global_id
#define LOCAL_ID get_local_id
#define LOCAL_SIZE get_local_size

#define to_uint uint
#define convert_float4 vec4
#define convert_int4 ivec4
#define SPLAT(T, x) T(x)
#define FOUR(T, x, y, z, w) T(x, y, z, w)
#define QUOTIENT integer_Div

// Shared memory is a global, so there is nothing to pass.
#define LOCAL_ARRAY(T) shared T local_array[GROUP_ITEMS];
#define PARTIAL(i) local_array[i]
#define Partials int
int partials = 0;

// A shader cannot tell. It then writes again the values that are there.
#define IS_SAME_MEMORY(a, b) false

