/* Float arithmetic, under the names that the fixed-point build uses too. */
#ifndef LK_FLOAT_H
#define LK_FLOAT_H

/* A fused multiply-add rounds once where the reference rounds twice. */
#if defined(__clang__)
#pragma STDC FP_CONTRACT OFF
#elif defined(__GNUC__)
#pragma GCC optimize("fp-contract=off")
#if defined(__thumb__)
/* Or short loops would become calls to memcpy, which a small C library does byte by byte. */
#pragma GCC optimize("no-tree-loop-distribute-patterns")
#endif
#if defined(__ARM_FEATURE_MVE) && __GNUC__ < 13
/* The assembler of that time takes a conditional VCVT for a Helium instruction, and fails. */
#pragma GCC optimize("no-if-conversion", "no-if-conversion2")
#endif
#endif

/* Helium's float instructions flush denormals, so the compiler must not choose them. */
#if defined(__ARM_FEATURE_MVE) && defined(__clang__)
#pragma clang attribute push(__attribute__((target("no-mve.fp"))), apply_to = function)
#elif defined(__ARM_FEATURE_MVE) && defined(__GNUC__)
#pragma GCC optimize("no-tree-vectorize")
#endif

#include "lk_bits.h"

typedef lk_real lk_short;

LK_INLINE lk_real lk_min(lk_real a, lk_real b) { return a < b ? a : b; }
LK_INLINE lk_real lk_max(lk_real a, lk_real b) { return a > b ? a : b; }
LK_INLINE lk_real lk_mul(lk_real a, lk_real signal) { return a * signal; }
LK_INLINE lk_real lk_scale(lk_real a, lk_real rate) { return a * rate; }
LK_INLINE lk_real lk_times(lk_real a, lk_real signal) { return a * signal; }
LK_INLINE lk_real lk_tally(lk_real total, lk_real a, lk_real rate) { return total + a * rate; }
LK_INLINE lk_real lk_signed_div(lk_real a, lk_real signal) { return a / signal; }
LK_INLINE lk_real lk_div(lk_real a, lk_real signal) { return a / signal; }
LK_INLINE lk_real lk_ratio(lk_real a, lk_real b) { return a / b; }
LK_INLINE lk_real lk_shorten(lk_real signal) { return signal; }
LK_INLINE lk_real lk_short_product(lk_real signal, lk_real a) { return signal * a; }

LK_INLINE lk_real lk_tally2(lk_real total, lk_real a, lk_real a_rate, lk_real b, lk_real b_rate)
{
    return total + (a * a_rate + b * b_rate);
}

LK_INLINE lk_real lk_tally3(lk_real total, lk_real a, lk_real a_rate, lk_real b, lk_real b_rate, lk_real c, lk_real c_rate)
{
    return total + (a * a_rate + b * b_rate + c * c_rate);
}

/* a * 2^bits. */
LK_INLINE lk_real lk_shift(lk_real a, int bits)
{
    return a * (bits >= 0 ? (lk_real)(INT32_C(1) << bits) : 1 / (lk_real)(INT32_C(1) << -bits));
}

/* *total += a * rate, keeping in *carry what is too small to add yet. */
LK_INLINE void lk_accumulate(lk_real *total, lk_real *carry, lk_real a, lk_real rate)
{
    const lk_real step = a * rate + *carry, grown = *total + step;
    *carry = step - (grown - *total);
    *total = grown;
}

/* The sum of a[i] * b[i], from left to right, times 2^shift. */
LK_INLINE lk_real lk_dot(const lk_real *a, const lk_real *b, int count, int shift)
{
    lk_real sum = a[0] * b[0];
    LK_UNROLL_FAR
    for (int i = 1; i < count; i++)
        sum += a[i] * b[i];
    return shift ? lk_shift(sum, shift) : sum;
}

#include "lk_precision.h"

/* For a limit above zero. Vector units prefer the first form, and Cortex-M one comparison. */
LK_INLINE lk_real lk_clip(lk_real a, lk_real limit)
{
#if !defined(__thumb__)
    return lk_min(lk_max(a, -limit), limit);
#else
    if (LK_SELDOM(lk_abs(a) > limit))
        return a < 0 ? -limit : limit;
    return a;
#endif
}

#endif
