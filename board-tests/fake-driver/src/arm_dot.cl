// Stands in for cl_arm_integer_dot_product_int8 and its accumulating form.
#define cl_arm_integer_dot_product_int8 1
#define cl_arm_integer_dot_product_accumulate_int8 1
__attribute__((overloadable)) int arm_dot(char4 a, char4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
__attribute__((overloadable)) uint arm_dot(uchar4 a, uchar4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
__attribute__((overloadable)) int arm_dot_acc(char4 a, char4 b, int sum) { return sum + arm_dot(a, b); }
__attribute__((overloadable)) uint arm_dot_acc(uchar4 a, uchar4 b, uint sum) { return sum + arm_dot(a, b); }
#line 1
