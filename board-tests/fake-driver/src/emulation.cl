// As much of each extension as Bamako's kernels use, in plain OpenCL C 1.2.

static inline int fake_dot(char4 a, char4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }

#ifdef FAKE_cl_arm_integer_dot_product_int8
#define arm_dot(a, b) fake_dot(a, b)
#endif

#ifdef FAKE_cl_arm_integer_dot_product_accumulate_int8
#define arm_dot_acc(a, b, sum) (fake_dot(a, b) + (sum))
#endif

// Version 1, which has only the packed form.
#ifdef FAKE_cl_khr_integer_dot_product
#undef __opencl_c_integer_dot_product_input_4x8bit
#define dot_4x8packed_ss_int(a, b) fake_dot(as_char4(a), as_char4(b))
#endif

// Halves in registers are floats, so they neither round nor overflow as a GPU's do.
#ifdef FAKE_cl_khr_fp16
static inline float2 fake_half2(uint bits) { return vload_half2(0, (private const half *)&bits); }
static inline float8 fake_half8(uint4 bits) { return vload_half8(0, (private const half *)&bits); }
#undef as_half2
#undef as_half8
#define as_half2 fake_half2
#define as_half8 fake_half8
#undef convert_half2
#define convert_half2 convert_float2
#define half2 float2
#define half4 float4
#define half8 float8
#endif
#line 1
