/* Fixed-point arithmetic. Signals are Q20 and rates Q31; rounding goes to nearest, halves upward.
 * Right shifts of negative values are arithmetic, as GCC, Clang, Arm and IAR all document. */
#ifndef LK_FIXED_H
#define LK_FIXED_H

#include "lk_bits.h"

LK_INLINE lk_real lk_min(lk_real a, lk_real b) { return a < b ? a : b; }
LK_INLINE lk_real lk_max(lk_real a, lk_real b) { return a > b ? a : b; }
LK_INLINE lk_real lk_abs(lk_real a) { return a < 0 ? -a : a; }
LK_INLINE lk_real lk_clip(lk_real a, lk_real limit) { return lk_min(lk_max(a, -limit), limit); }

/* Clips to a signed integer of fewer than 32 bits. */
LK_INLINE int32_t lk_saturate(int32_t a, int bits)
{
    const int32_t high = (INT32_C(1) << (bits - 1)) - 1;
    return lk_min(lk_max(a, -high - 1), high);
}

/* Clips to 32 bits. */
LK_INLINE int32_t lk_fit(int64_t a)
{
    const int32_t low = (int32_t)a, high = (int32_t)(a >> 32);
    return high == -(low < 0) ? low : -(high < 0) ^ INT32_MAX;
}

/* sum + a * b, exactly. */
LK_INLINE int64_t lk_mac(int64_t sum, int32_t a, int32_t b) { return sum + (int64_t)a * b; }

/* a * signal, of the same kind as a. */
LK_INLINE lk_real lk_mul(lk_real a, lk_real signal)
{
    return (int32_t)(lk_mac(INT32_C(1) << 19, a, signal) >> 20);
}

/* a * rate, of the same kind as a. */
LK_INLINE lk_real lk_scale(lk_real a, lk_real rate)
{
    return (int32_t)(lk_mac(INT32_C(1) << 30, a, rate) >> 31);
}

/* sum + a * b / 2^32, rounded. */
LK_INLINE int32_t lk_mac_high(int32_t sum, int32_t a, int32_t b)
{
#if defined(__ARM_FEATURE_DSP) && defined(__arm__) && defined(__GNUC__)
    __asm__("smmlar %0, %1, %2, %3" : "=r"(sum) : "r"(a), "r"(b), "r"(sum));
    return sum;
#else
    return (int32_t)((uint32_t)sum + (uint32_t)(lk_mac(INT64_C(1) << 31, a, b) >> 32));
#endif
}

/* a * 2^bits, rounded down. */
LK_INLINE lk_real lk_shift(lk_real a, int bits)
{
    return bits >= 0 ? (int32_t)((uint32_t)a << bits) : a >> -bits;
}

/* The whole part of a product with a rate. Its fraction goes to *carry. */
LK_INLINE int32_t lk_split(int64_t product, int32_t *carry)
{
    *carry = (int32_t)(product & INT32_MAX);
    return (int32_t)(product >> 31);
}

/* *total += a * rate, keeping in *carry what is too small to add yet. */
LK_INLINE void lk_accumulate(lk_real *total, lk_real *carry, lk_real a, lk_real rate)
{
    *total += lk_split(lk_mac(*carry, a, rate), carry);
}

/* The sum of a[i] * b[i], times 2^shift, as a saturated signal. */
LK_INLINE lk_real lk_dot(const lk_real *a, const lk_real *b, int count, int shift)
{
    int64_t sum = 0;
    for (int i = 0; i < count; i++)
        sum = lk_mac(sum, a[i], b[i]);
    return lk_fit(sum >> (20 - shift));
}

/* The zeros above the highest set bit of a > 0. */
LK_INLINE int lk_leading_zeros(uint32_t a)
{
#if defined(__GNUC__) && __SIZEOF_INT__ == 4 && (!defined(__arm__) || defined(__ARM_FEATURE_CLZ))
    return __builtin_clz(a);
#else
    int zeros = 0;
    for (int step = 16; step; step >>= 1) {
        if (!(a >> (32 - step))) {
            a <<= step;
            zeros += step;
        }
    }
    return zeros;
#endif
}

/* a * 2^bits / b to 15 bits, saturated, for a >= 0 and b > 0. */
LK_INLINE int32_t lk_quotient(int32_t a, int32_t b, int bits)
{
    if (a == 0)
        return 0;
    const int a_zeros = lk_leading_zeros((uint32_t)a), b_zeros = lk_leading_zeros((uint32_t)b);
    const uint32_t digits = ((uint32_t)a << a_zeros) / ((uint32_t)b << b_zeros >> 16);
    const int shift = bits + b_zeros - a_zeros - 16;
    if (shift <= 0)
        return shift < -31 ? 0 : (int32_t)(digits >> -shift);
    return shift > 15 || digits >> (31 - shift) ? INT32_MAX : (int32_t)(digits << shift);
}

/* a / signal, of the same kind as a. */
LK_INLINE lk_real lk_div(lk_real a, lk_real signal) { return lk_quotient(a, signal, 20); }

/* a / b as a rate. */
LK_INLINE lk_real lk_ratio(lk_real a, lk_real b) { return lk_quotient(a, b, 31); }

LK_INLINE lk_real lk_sqrt(lk_real signal) { return (int32_t)lk_isqrt((uint64_t)signal << 20); }

#endif
