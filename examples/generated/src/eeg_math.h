/* SPDX-License-Identifier: MIT-0 */
/* Fixed-point arithmetic. Signals are Q20, rates Q31 and shorts Q10; rounding goes to nearest, halves
 * upward. Right shifts of negative values are arithmetic, as GCC, Clang, Arm and IAR all document. */
#ifndef EEG_FIXED_H
#define EEG_FIXED_H

#include "eeg_bits.h"

typedef int16_t eeg_short;

EEG_INLINE eeg_real eeg_min(eeg_real a, eeg_real b) { return a < b ? a : b; }
EEG_INLINE eeg_real eeg_max(eeg_real a, eeg_real b) { return a > b ? a : b; }
EEG_INLINE eeg_real eeg_abs(eeg_real a) { return a < 0 ? -a : a; }
EEG_INLINE eeg_real eeg_clip(eeg_real a, eeg_real limit) { return eeg_min(eeg_max(a, -limit), limit); }

/* Clips to a signed integer of fewer than 32 bits. */
EEG_INLINE int32_t eeg_saturate(int32_t a, int bits)
{
#if EEG_HAS_DSP && defined(__OPTIMIZE__)
    if (__builtin_constant_p(bits)) { /* in a loop, gcc misses that this is one instruction */
        __asm__("ssat %0, %1, %2" : "=r"(a) : "i"(bits), "r"(a));
        return a;
    }
#endif
    const int32_t high = (INT32_C(1) << (bits - 1)) - 1;
    return eeg_min(eeg_max(a, -high - 1), high);
}

/* Clips to 32 bits. */
EEG_INLINE int32_t eeg_fit(int64_t a)
{
    const int32_t low = (int32_t)a, high = (int32_t)(a >> 32);
    if (EEG_SELDOM(high != -(low < 0))) {
        EEG_FENCE(); /* stays a branch */
        return -(high < 0) ^ INT32_MAX;
    }
    return low;
}

/* sum + a * b, exactly. */
EEG_INLINE int64_t eeg_mac(int64_t sum, int32_t a, int32_t b)
{
#if defined(__GNUC__) && defined(__thumb2__)
    /* gcc widens an operand that comes from a branch or a loop, and then takes three multiplies. */
    if (__builtin_constant_p(sum) && sum == 0)
        __asm__("smull %Q0, %R0, %1, %2" : "=r"(sum) : "r"(a), "r"(b));
    else
        __asm__("smlal %Q0, %R0, %1, %2" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
#elif EEG_IS_M0
    /* Four products of halves, in a third of the time of the compiler's 64-bit routine. */
    uint32_t low = (uint32_t)sum, high = (uint32_t)(sum >> 32), a_low, b_low;
    /* It takes six of the eight low registers, which leaves room for a frame pointer. */
    __asm__(".syntax unified\n"
            "uxth %[al], %[a]\n asrs %[a], %[a], #16\n uxth %[bl], %[b]\n asrs %[b], %[b], #16\n"
            "mov r12, %[al]\n muls %[al], %[bl], %[al]\n adds %[lo], %[al]\n mov %[al], r12\n"
            "muls %[al], %[b], %[al]\n muls %[bl], %[a], %[bl]\n muls %[a], %[b], %[a]\n"
            "adcs %[hi], %[a]\n"
            "lsls %[a], %[al], #16\n asrs %[al], %[al], #16\n adds %[lo], %[a]\n adcs %[hi], %[al]\n"
            "lsls %[a], %[bl], #16\n asrs %[bl], %[bl], #16\n adds %[lo], %[a]\n adcs %[hi], %[bl]"
            : [lo] "+l"(low), [hi] "+l"(high), [a] "+l"(a), [b] "+l"(b), [al] "=&l"(a_low),
              [bl] "=&l"(b_low)
            :
            : "r12", "cc");
    return (int64_t)((uint64_t)high << 32 | low);
#else
    return sum + (int64_t)a * b;
#endif
}

/* a * b / 2^bits, rounded. On Thumb-2, the last bit that is shifted out does the rounding. */
#if defined(__GNUC__) && defined(__thumb2__)
#define EEG_ROUNDED_PRODUCT(a, b, bits)                                                           \
    __extension__({                                                                              \
        int32_t low, high;                                                                       \
        __asm__("smull %0, %1, %2, %3\n lsrs %0, %0, %4\n adc %0, %0, %1, lsl %5"                \
                : "=r"(low), "=r"(high)                                                          \
                : "r"(a), "r"(b), "i"(bits), "i"(32 - bits)                                      \
                : "cc");                                                                         \
        low;                                                                                     \
    })
#else
#define EEG_ROUNDED_PRODUCT(a, b, bits) (int32_t)(eeg_mac(INT32_C(1) << (bits - 1), a, b) >> bits)
#endif

/* a * signal, of the same kind as a. */
EEG_INLINE eeg_real eeg_mul(eeg_real a, eeg_real signal) { return EEG_ROUNDED_PRODUCT(a, signal, 20); }

/* a * rate, of the same kind as a. */
EEG_INLINE eeg_real eeg_scale(eeg_real a, eeg_real rate) { return EEG_ROUNDED_PRODUCT(a, rate, 31); }

/* sum + a * b / 2^32, rounded. */
EEG_INLINE int32_t eeg_mac_high(int32_t sum, int32_t a, int32_t b)
{
#if EEG_HAS_DSP
    if (__builtin_constant_p(sum) && sum == 0)
        __asm__("smmulr %0, %1, %2" : "=r"(sum) : "r"(a), "r"(b));
    else
        __asm__("smmlar %0, %1, %2, %3" : "=r"(sum) : "r"(a), "r"(b), "r"(sum));
    return sum;
#elif EEG_IS_M0
    /* As in eeg_mac, but the low word only carries. Neither middle sum can pass 2^31. */
    uint32_t a_low, b_low, part;
    __asm__(".syntax unified\n"
            "uxth %[al], %[a]\n asrs %[a], %[a], #16\n uxth %[bl], %[b]\n asrs %[b], %[b], #16\n"
            "movs %[t], %[al]\n muls %[t], %[bl], %[t]\n muls %[al], %[b], %[al]\n"
            "muls %[bl], %[a], %[bl]\n muls %[a], %[b], %[a]\n adds %[sum], %[a]\n"
            "lsrs %[t], %[t], #16\n adds %[al], %[t]\n uxth %[t], %[al]\n adds %[bl], %[t]\n"
            "asrs %[al], %[al], #16\n adds %[sum], %[al]\n"
            "asrs %[bl], %[bl], #16\n adcs %[sum], %[bl]"
            : [sum] "+l"(sum), [a] "+l"(a), [b] "+l"(b), [al] "=&l"(a_low), [bl] "=&l"(b_low),
              [t] "=&l"(part)
            :
            : "cc");
    return sum;
#else
    return (int32_t)((uint32_t)sum + (uint32_t)(eeg_mac(INT64_C(1) << 31, a, b) >> 32));
#endif
}

/* a * signal, rounded down and saturated. */
EEG_INLINE eeg_real eeg_times(eeg_real a, eeg_real signal)
{
#if defined(__GNUC__) && defined(__thumb2__)
    /* The product fits if its top word survives the shift. gcc takes twice as long over this. */
    int32_t low, high;
    __asm__("smull %0, %1, %2, %3\n lsr %0, %0, #20\n orr %0, %0, %1, lsl #12"
            : "=r"(low), "=r"(high)
            : "r"(a), "r"(signal));
    if (EEG_SELDOM(high != low >> 12)) {
        EEG_FENCE(); /* stays a branch */
        return -(high < 0) ^ INT32_MAX;
    }
    return low;
#else
    return eeg_fit(eeg_mac(0, a, signal) >> 20);
#endif
}

/* total + 2 half, saturated. */
EEG_INLINE int32_t eeg_add_twice(int32_t total, int32_t half)
{
#if EEG_HAS_DSP
    __asm__("qdadd %0, %1, %2" : "=r"(total) : "r"(total), "r"(half));
    return total;
#else
    const int32_t step = half > INT32_MAX / 2 ? INT32_MAX : 2 * eeg_max(half, INT32_MIN / 2);
    const int32_t sum = (int32_t)((uint32_t)total + (uint32_t)step);
    return ((total ^ sum) & (step ^ sum)) < 0 ? -(total < 0) ^ INT32_MAX : sum;
#endif
}

/* total + a * rate, saturated. The product is rounded to an even number. */
EEG_INLINE eeg_real eeg_tally(eeg_real total, eeg_real a, eeg_real rate) { return eeg_add_twice(total, eeg_mac_high(0, a, rate)); }

/* The same for two or three products, which together are less than 2^63. */
EEG_INLINE eeg_real eeg_tally2(eeg_real total, eeg_real a, eeg_real a_rate, eeg_real b, eeg_real b_rate)
{
    return eeg_add_twice(total, eeg_mac_high(eeg_mac_high(0, a, a_rate), b, b_rate));
}

EEG_INLINE eeg_real eeg_tally3(eeg_real total, eeg_real a, eeg_real a_rate, eeg_real b, eeg_real b_rate, eeg_real c, eeg_real c_rate)
{
    return eeg_add_twice(total, eeg_mac_high(eeg_mac_high(eeg_mac_high(0, a, a_rate), b, b_rate), c, c_rate));
}

/* A signal as a short, rounded down and saturated at 8. */
EEG_INLINE eeg_real eeg_shorten(eeg_real signal)
{
#if EEG_HAS_DSP
    __asm__("ssat %0, #14, %1, asr #10" : "=r"(signal) : "r"(signal));
    return signal;
#else
    return eeg_saturate(signal >> 10, 14);
#endif
}

/* sum + a * (b >> 16) / 2^16, rounded down. */
EEG_INLINE int32_t eeg_mac_top(int32_t sum, int32_t a, int32_t b)
{
#if EEG_HAS_DSP
    __asm__("smlawt %0, %1, %2, %3" : "=r"(sum) : "r"(a), "r"(b), "r"(sum));
    return sum;
#elif defined(__thumb2__)
    return sum + (int32_t)(eeg_mac(0, a, b & ~0xFFFF) >> 32);
#else
    return sum + (a >> 16) * (b >> 16) + ((a & 0xFFFF) * (b >> 16) >> 16);
#endif
}

/* signal * a as a short, rounded down and saturated, for an `a` of 16 bits. */
EEG_INLINE eeg_real eeg_short_product(eeg_real signal, eeg_real a)
{
#if EEG_HAS_DSP
    __asm__("smulwb %0, %1, %2\n ssat %0, #14, %0, asr #4" : "=r"(signal) : "r"(signal), "r"(a));
    return signal;
#else
    return eeg_saturate(eeg_mac_top(0, signal, a * 65536) >> 4, 14);
#endif
}

/* a * 2^bits, rounded down. */
EEG_INLINE eeg_real eeg_shift(eeg_real a, int bits)
{
    return bits >= 0 ? (int32_t)((uint32_t)a << bits) : a >> -bits;
}

/* The whole part of a product with a rate. Its fraction goes to *carry. */
EEG_INLINE int32_t eeg_split(int64_t product, int32_t *carry)
{
    *carry = (int32_t)(product & INT32_MAX);
    return (int32_t)(product >> 31);
}

/* a * a_rate + b * b_rate + *carry. Its fraction goes back to *carry. */
EEG_INLINE int32_t eeg_carried(int32_t *carry, int32_t a, int32_t a_rate, int32_t b, int32_t b_rate)
{
    return eeg_split(eeg_mac(eeg_mac(*carry, a, a_rate), b, b_rate), carry);
}

/* *total += a * rate, keeping in *carry what is too small to add yet. */
EEG_INLINE void eeg_accumulate(eeg_real *total, eeg_real *carry, eeg_real a, eeg_real rate)
{
    *total += eeg_split(eeg_mac(*carry, a, rate), carry);
}

/* The sum of a[i] * b[i], times 2^shift, as a saturated signal. */
EEG_INLINE eeg_real eeg_dot(const eeg_real *a, const eeg_real *b, int count, int shift)
{
    int64_t sum = 0;
    EEG_UNROLL
    for (int i = 0; i < count; i++)
        sum = eeg_mac(sum, a[i], b[i]);
    return eeg_fit(sum >> (20 - shift));
}

/* The zeros above the highest set bit of a > 0. */
EEG_INLINE int eeg_leading_zeros(uint32_t a)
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
EEG_INLINE int32_t eeg_quotient(int32_t a, int32_t b, int bits)
{
    if (a == 0)
        return 0;
    const int a_zeros = eeg_leading_zeros((uint32_t)a), b_zeros = eeg_leading_zeros((uint32_t)b);
    const uint32_t digits = ((uint32_t)a << a_zeros) / ((uint32_t)b << b_zeros >> 16);
    const int shift = bits + b_zeros - a_zeros - 16;
    if (shift <= 0)
        return shift < -31 ? 0 : (int32_t)(digits >> -shift);
    return shift > 15 || digits >> (31 - shift) ? INT32_MAX : (int32_t)(digits << shift);
}

/* a / signal, of the same kind as a. */
EEG_INLINE eeg_real eeg_div(eeg_real a, eeg_real signal) { return eeg_quotient(a, signal, 20); }

/* The same for a of either sign. */
EEG_INLINE eeg_real eeg_signed_div(eeg_real a, eeg_real signal)
{
    const eeg_real size = eeg_div(eeg_abs(a), signal);
    return a < 0 ? -size : size;
}

/* a / b as a rate. */
EEG_INLINE eeg_real eeg_ratio(eeg_real a, eeg_real b) { return eeg_quotient(a, b, 31); }

EEG_INLINE eeg_real eeg_sqrt(eeg_real signal) { return (int32_t)eeg_isqrt((uint64_t)signal << 20); }

#endif
