
// Integers as the host has them. GLSL has no 64-bit type, so a Long is two words, the lower first.

#define Long uvec2
#define INT_MAX 0x7fffffff
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 0xffffffffu
#define LONG_MAX Long(UINT_MAX, 0x7fffffffu)
#define LONG_MIN Long(0u, 0x80000000u)
#define TWO_TO_THE_32 4294967296.0

Long upsample(int high, uint low) { return Long(low, uint(high)); }

// The arithmetic that all else is made of, for each class of value. Integers wrap.
float plus(float a, float b) { return a + b; }
float times(float a, float b) { return a * b; }
bool is_below(float a, float b) { return a < b; }

int plus(int a, int b) { return a + b; }
int minus(int a, int b) { return a - b; }
int times(int a, int b) { return a * b; }
bool is_below(int a, int b) { return a < b; }
bool is_negative(int a) { return a < 0; }
int shifted_left(int a, int bits) { return a << bits; }
int shifted_right(int a, int bits) { return a >> bits; }

Long plus(Long a, Long b) { return a + b + Long(0u, uint(a.x + b.x < a.x)); }
Long minus(Long a, Long b) { return a - b - Long(0u, uint(a.x < b.x)); }
bool is_below(Long a, Long b) { return a.y == b.y ? a.x < b.x : int(a.y) < int(b.y); }
bool is_negative(Long a) { return int(a.y) < 0; }

Long times(Long a, Long b) {
    uint high, low;
    umulExtended(a.x, b.x, high, low);
    return Long(low, high + a.x * b.y + a.y * b.x);
}

Long shifted_left(Long a, int bits) {
    return bits >= 32 ? Long(0u, a.x << (bits - 32)) : Long(a.x << bits, a.y << bits | a.x >> 1 >> (31 - bits));
}

Long shifted_right(Long a, int bits) {
    int high = int(a.y);
    return bits >= 32 ? Long(high >> (bits - 32), high >> 31) : Long(a.x >> bits | a.y << 1 << (31 - bits), high >> bits);
}

int magnitude(int a) { return a < 0 ? -a : a; }
Long magnitude(Long a) { return is_negative(a) ? minus(Long(0u), a) : a; }

// The quotient of two magnitudes, which count as unsigned. `b` is not 0.
int unsigned_quotient(int a, int b) { return int(uint(a) / uint(b)); }

Long unsigned_quotient(Long a, Long b) {
    if (a.y == 0u && b.y == 0u) {
        return Long(a.x / b.x, 0u);
    }
    Long rest = Long(0u);
    for (int bit = 0; bit < 64; ++bit) {
        rest = shifted_left(rest, 1) | Long(a.y >> 31, 0u);
        bool fits = rest.y == b.y ? rest.x >= b.x : rest.y > b.y;
        rest = fits ? minus(rest, b) : rest;
        a = shifted_left(a, 1) | Long(uint(fits), 0u);
    }
    return a;
}

// Conversions. One from a float cuts it to its integer part and saturates, and NaN gives 0.
int to_int(bool a) { return int(a); }
int to_int(int a) { return a; }
int to_int(uint a) { return int(a); }
int to_int(Long a) { return int(a.x); }
int to_int(float a) { return isnan(a) ? 0 : a >= 2147483648.0 ? INT_MAX : int(max(a, -2147483648.0)); }

Long to_long(Long a) { return a; }
Long to_long(int a) { return Long(a, a >> 31); }
Long to_long(uint a) { return Long(a, 0u); }

Long to_long(float a) {
    float size = trunc(abs(a)), high = floor(size / TWO_TO_THE_32);
    Long bits = Long(uint(size - high * TWO_TO_THE_32), uint(high));
    return isnan(a) ? Long(0u) : high >= 2147483648.0 ? (a < 0.0 ? LONG_MIN : LONG_MAX) : a < 0.0 ? minus(Long(0u), bits) : bits;
}

float to_float(float a) { return a; }
float to_float(int a) { return float(a); }

float to_float(Long a) {
    Long size = magnitude(a);
    return (float(size.y) * TWO_TO_THE_32 + float(size.x)) * (is_negative(a) ? -1.0 : 1.0);
}

int convert_int_sat(int a) { return a; }
int convert_int_sat(Long a) { return to_long(to_int(a)) == a ? to_int(a) : is_negative(a) ? INT_MIN : INT_MAX; }

bool is_true(float a) { return a != 0.0; }
bool is_true(int a) { return a != 0; }
bool is_true(Long a) { return a != Long(0u); }

// The integer forms of `Unary` and `Binary` in functions.rs, under their names. `from` makes a T of an int.
#define INTEGER_FUNCTIONS(T, from, BITS)                                                                               \
    T integer_Abs(T a) { return magnitude(a); }                                                                        \
    T integer_Neg(T a) { return minus(from(0), a); }                                                                   \
    T integer_Sign(T a) { return from(is_negative(a) ? -1 : int(is_true(a))); }                                        \
    T integer_Not(T a) { return from(int(!is_true(a))); }                                                              \
    T integer_Add(T a, T b) { return plus(a, b); }                                                                     \
    T integer_Sub(T a, T b) { return minus(a, b); }                                                                    \
    T integer_Mul(T a, T b) { return times(a, b); }                                                                    \
    T integer_Div(T a, T b) {                                                                                          \
        T size = is_true(b) ? unsigned_quotient(magnitude(a), magnitude(b)) : b;                                       \
        return is_negative(a ^ b) ? integer_Neg(size) : size;                                                          \
    }                                                                                                                  \
    T integer_Rem(T a, T b) { return is_true(b) ? minus(a, times(integer_Div(a, b), b)) : b; }                         \
    T overshoots(T a, T b) { return from(int(is_true(integer_Rem(a, b)) && is_negative(a ^ b))); }                     \
    T integer_FloorDiv(T a, T b) { return minus(integer_Div(a, b), overshoots(a, b)); }                                \
    T integer_FloorRem(T a, T b) { return plus(integer_Rem(a, b), times(overshoots(a, b), b)); }                       \
    T integer_Pow(T a, T b) {                                                                                          \
        T power = from(int(!is_negative(b) || magnitude(a) == from(1)));                                               \
        for (int bit = 0; bit < BITS && is_true(b); ++bit, b = shifted_right(b, 1), a = times(a, a)) {                 \
            power = is_true(b & from(1)) ? times(power, a) : power;                                                    \
        }                                                                                                              \
        return power;                                                                                                  \
    }                                                                                                                  \
    T integer_Min(T a, T b) { return is_below(b, a) ? b : a; }                                                         \
    T integer_Max(T a, T b) { return is_below(a, b) ? b : a; }                                                         \
    T integer_SquaredDifference(T a, T b) { return times(minus(a, b), minus(a, b)); }                                  \
    T integer_PRelu(T a, T b) { return is_negative(a) ? times(a, b) : a; }                                             \
    int integer_Equal(T a, T b) { return int(a == b); }                                                                \
    int integer_NotEqual(T a, T b) { return int(a != b); }                                                             \
    int integer_Less(T a, T b) { return int(is_below(a, b)); }                                                         \
    int integer_LessOrEqual(T a, T b) { return int(!is_below(b, a)); }                                                 \
    int integer_Greater(T a, T b) { return int(is_below(b, a)); }                                                      \
    int integer_GreaterOrEqual(T a, T b) { return int(!is_below(a, b)); }                                              \
    T integer_And(T a, T b) { return a & b; }                                                                          \
    T integer_Or(T a, T b) { return a | b; }                                                                           \
    T integer_Xor(T a, T b) { return a ^ b; }                                                                          \
    bool leaves_bits(T b) { return !is_negative(b) && is_below(b, from(BITS)); }                                       \
    T integer_ShiftLeft(T a, T b) { return leaves_bits(b) ? shifted_left(a, to_int(b)) : from(0); }                    \
    T integer_ShiftRight(T a, T b) { return shifted_right(a, leaves_bits(b) ? to_int(b) : BITS - 1); }

INTEGER_FUNCTIONS(int, to_int, 32)
INTEGER_FUNCTIONS(Long, to_long, 64)
