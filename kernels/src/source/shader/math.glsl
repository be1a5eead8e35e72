
// The functions of OpenCL C that GLSL lacks, leaves undefined for some arguments, or may give to only 11 bits.
// The series are Taylor's, over ranges in which their next term is below a float's rounding.

#define NOT_A_NUMBER uintBitsToFloat(0x7fc00000u)
#define HALF_PI 1.57079633
#define LOG_OF_2 0.693147181

// Not by masking the bits: llvmpipe on LLVM 15 gets that wrong where the result is one side of a choice.
float with_sign_of(float size, float other) { return as_int(other) < 0 ? -abs(size) : abs(size); }
float upper_12_bits(float a) { return as_float(as_int(a) & ~0xfff); }

// A quotient may be 2.5 units in the last place off, which matters where it is then rounded to an integer. GLSL has no
// fused multiply-add for the correction, but products of 12 bits are exact.
float divide(float a, float b) {
    float quotient = a / b, q_high = upper_12_bits(quotient), b_high = upper_12_bits(b);
    float rest = a - q_high * b_high - q_high * (b - b_high) - (quotient - q_high) * b;
    float corrected = quotient + rest / b;
    return isnan(corrected) || isinf(corrected) || quotient == 0.0 ? quotient : corrected;
}

// Takes away the multiples of `b` by falling powers of two, which is exact.
float fmod(float a, float b) {
    if (isnan(a) || isnan(b) || isinf(a) || b == 0.0) {
        return NOT_A_NUMBER;
    }
    float rest = abs(a);
    for (int shift = (as_int(rest) >> 23) - (as_int(abs(b)) >> 23); shift >= 0; --shift) {
        float multiple = as_float(as_int(abs(b)) + (shift << 23));
        rest = rest >= multiple ? rest - multiple : rest;
    }
    return with_sign_of(rest, a);
}

float floor_remainder_float(float a, float b) {
    float rest = fmod(a, b);
    return rest != 0.0 && (rest < 0.0) != (b < 0.0) ? rest + b : rest;
}

float through_half(float a) { return from_halves(to_halves(vec2(a, 0.0))).x; }
float round_away(float a) { return abs(a - trunc(a)) >= 0.5 ? trunc(a) + sign(a) : trunc(a); }

float expm1(float a) {
    float series = a * (1.0 + a / 2.0 * (1.0 + a / 3.0 * (1.0 + a / 4.0 * (1.0 + a / 5.0 * (1.0 + a / 6.0 * (1.0 + a / 7.0))))));
    return abs(a) < 0.3 ? series : exp(a) - 1.0;
}

float log1p(float a) {
    float ratio = a / (2.0 + a), square = ratio * ratio;
    float series = 2.0 * ratio * (1.0 + square * (1.0 / 3.0 + square * (1.0 / 5.0 + square * (1.0 / 7.0 + square / 9.0))));
    return abs(a) < 0.3 ? series : log(1.0 + a);
}

float any_pow(float a, float b) {
    float size = abs(a) == 1.0 ? 1.0 : a == 0.0 ? (b > 0.0 ? 0.0 : INFINITY) : exp2(b * log2(abs(a)));
    bool is_whole = b == floor(b), is_odd = is_whole && b * 0.5 != floor(b * 0.5);
    return b == 0.0 ? 1.0 : b == 2.0 ? a * a : a < 0.0 && !is_whole ? NOT_A_NUMBER : is_odd ? with_sign_of(size, a) : size;
}

// From one half on, formula 7.1.26 of Abramowitz and Stegun, which is within 1.5e-7.
float erf(float a) {
    float square = a * a, t = 1.0 / (1.0 + 0.3275911 * abs(a));
    float series = 1.0 - square * (1.0 / 3.0 - square * (0.1 - square * (1.0 / 42.0 - square * (1.0 / 216.0 - square / 1320.0))));
    float rest = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
    return square < 0.25 ? 1.12837917 * a * series : with_sign_of(1.0 - rest * exp(-square), a);
}

float exact_tanh(float a) {
    float below_1 = expm1(-2.0 * abs(a));
    return with_sign_of(below_1 / (below_1 + 2.0), a);
}

float exact_sinh(float a) {
    float above_1 = expm1(abs(a));
    return with_sign_of(abs(a) < 10.0 ? 0.5 * (above_1 + above_1 / (above_1 + 1.0)) : exp(abs(a) - LOG_OF_2), a);
}

float exact_cosh(float a) { return abs(a) < 10.0 ? cosh(a) : exp(abs(a) - LOG_OF_2); }

float exact_asinh(float a) {
    return with_sign_of(abs(a) > 1e9 ? log(abs(a)) + LOG_OF_2 : log1p(abs(a) + a * a / (1.0 + sqrt(1.0 + a * a))), a);
}

float exact_acosh(float a) {
    return a < 1.0 ? NOT_A_NUMBER : a > 1e9 ? log(a) + LOG_OF_2 : log1p(a - 1.0 + sqrt((a - 1.0) * (a + 1.0)));
}

float exact_atanh(float a) {
    return abs(a) > 1.0 ? NOT_A_NUMBER : with_sign_of(0.5 * log1p(2.0 * abs(a) / (1.0 - abs(a))), a);
}

// A word of the fraction 2 / pi. An array would be kept in memory.
uint word_of_2_over_pi(int i) {
    return i < 0 ? 0u : i == 0 ? 0xa2f9836eu : i == 1 ? 0x4e441529u : i == 2 ? 0xfc2757d1u : i == 3 ? 0xf534ddc0u : i == 4 ? 0xdb629599u : 0x3c439041u;
}

uint bits_of_2_over_pi(int first) {
    return word_of_2_over_pi(first >> 5) << (first & 31) | word_of_2_over_pi((first >> 5) + 1) >> 1 >> (31 - (first & 31));
}

// An angle of 2^13 or more, in 2^-32 of a circle. As Payne and Hanek showed, only the bits of 2 / pi matter whose
// products with it are neither whole circles nor too small to see.
uint part_of_circle(float a) {
    int first = (as_int(a) >> 23 & 0xff) - 152;
    uint mantissa = uint(as_int(a) & 0x7fffff | 0x800000), carried, unused;
    umulExtended(mantissa, bits_of_2_over_pi(first + 32), carried, unused);
    uint part = mantissa * bits_of_2_over_pi(first) + carried;
    return a < 0.0 ? 0u - part : part;
}

// The sine of `a` plus so many right angles.
float turned_sine(float a, int right_angles) {
    // Half of pi is taken away in three parts, whose multiples are exact unless the angle is large.
    float turns = roundEven(a / HALF_PI);
    float x = a - turns * 1.5703125 - turns * 4.83751297e-4 - turns * 7.54978995e-8;
    if (abs(a) >= 8192.0 && !isinf(a)) {
        uint part = part_of_circle(a);
        turns = float((part + 0x20000000u) >> 30);
        x = float(int(part << 2)) * (HALF_PI / TWO_TO_THE_32);
    }
    float square = x * x;
    float sine = x * (1.0 - square / 6.0 * (1.0 - square / 20.0 * (1.0 - square / 42.0 * (1.0 - square / 72.0))));
    float cosine = 1.0 - square / 2.0 * (1.0 - square / 12.0 * (1.0 - square / 30.0 * (1.0 - square / 56.0)));
    int quadrant = int(mod(turns, 4.0)) + right_angles;
    return ((quadrant & 1) == 0 ? sine : cosine) * ((quadrant & 2) == 0 ? 1.0 : -1.0);
}

float exact_atan(float a) {
    float within_1 = abs(a) > 1.0 ? 1.0 / abs(a) : abs(a);
    bool is_past_eighth = within_1 > 0.41421356;
    float x = is_past_eighth ? (within_1 - 1.0) / (within_1 + 1.0) : within_1, square = x * x;
    float later_terms = 1.0 / 9.0 - square * (1.0 / 11.0 - square * (1.0 / 13.0 - square / 15.0));
    float angle = x * (1.0 - square * (1.0 / 3.0 - square * (1.0 / 5.0 - square * (1.0 / 7.0 - square * later_terms))));
    angle += is_past_eighth ? HALF_PI / 2.0 : 0.0;
    return with_sign_of(abs(a) > 1.0 ? HALF_PI - angle : angle, a);
}

#define round round_away
#define pow any_pow
#define sin(a) turned_sine(a, 0)
#define cos(a) turned_sine(a, 1)
#define tan(a) (turned_sine(a, 0) / turned_sine(a, 1))
#define asin(a) exact_atan((a) / sqrt((1.0 - (a)) * (1.0 + (a))))
#define acos(a) (2.0 * exact_atan(sqrt((1.0 - (a)) / (1.0 + (a)))))
#define atan exact_atan
#define sinh exact_sinh
#define cosh exact_cosh
#define tanh exact_tanh
#define asinh exact_asinh
#define acosh exact_acosh
#define atanh exact_atanh
