/* For processors with AVX2 or NEON. */
#ifndef LK_VECTOR_H
#define LK_VECTOR_H

/* None of these changes a value. With them GCC vectorises loops of any length, clips by the
 * processor's own minimum and maximum, and copies short arrays in the pieces that are read next. */
#if !defined(__clang__) && defined(__OPTIMIZE__)
#pragma GCC optimize("O3", "no-trapping-math", "finite-math-only", "no-tree-loop-distribute-patterns")
#if defined(LK_FLOAT_H)
LK_INLINE lk_real lk_vector_clip(lk_real a, lk_real limit)
{
    if (sizeof a == sizeof(float))
        return (lk_real)__builtin_fminf(__builtin_fmaxf((float)a, (float)-limit), (float)limit);
    return (lk_real)__builtin_fmin(__builtin_fmax((double)a, (double)-limit), (double)limit);
}
#define lk_clip lk_vector_clip
#endif
#endif

/* For a function of long loops. Compilers use half of AVX-512's width, which suits short ones. */
#if defined(__AVX512F__) && defined(__clang__)
#define LK_WIDE __attribute__((min_vector_width(512)))
#elif defined(__AVX512F__) && __GNUC__ >= 8
#define LK_WIDE __attribute__((target("prefer-vector-width=512")))
#else
#define LK_WIDE
#endif

/* Fixed point: lk_mac and lk_mac_high on LK_LANES values at once. */
#if !defined(LK_FIXED_H)
#elif defined(__AVX2__)

/* The compilers' own vectors and builtins, since immintrin.h takes longer to compile than a model. */
#define LK_LANES 8
typedef int32_t lk_lanes __attribute__((vector_size(32), aligned(4), may_alias));
typedef int64_t lk_longs __attribute__((vector_size(32)));
typedef uint64_t lk_pairs __attribute__((vector_size(32)));
typedef struct { lk_longs even, odd; } lk_sums;

LK_INLINE lk_lanes lk_lanes_of(int32_t a)
{
    const lk_lanes lanes = {a, a, a, a, a, a, a, a};
    return lanes;
}

LK_INLINE lk_lanes lk_lanes_at(const int32_t *a) { return *(const lk_lanes *)a; }
LK_INLINE void lk_lanes_store(int32_t *to, lk_lanes a) { *(lk_lanes *)to = a; }
LK_INLINE lk_lanes lk_lanes_odd(lk_lanes a) { return (lk_lanes)((lk_pairs)a >> 32); }

LK_INLINE lk_sums lk_sums_of(int64_t a)
{
    const lk_longs longs = {a, a, a, a};
    const lk_sums sums = {longs, longs};
    return sums;
}

LK_INLINE int64_t lk_sums_lane(lk_sums sums, int i) { return (i & 1 ? sums.odd : sums.even)[i / 2]; }

LK_INLINE int64_t lk_sums_total(lk_sums sums)
{
    const lk_longs four = sums.even + sums.odd;
    return (four[0] + four[2]) + (four[1] + four[3]);
}

LK_INLINE lk_sums lk_lanes_mac(lk_sums sums, lk_lanes a, lk_lanes b)
{
    sums.even += (lk_longs)__builtin_ia32_pmuldq256(a, b);
    sums.odd += (lk_longs)__builtin_ia32_pmuldq256(lk_lanes_odd(a), lk_lanes_odd(b));
    return sums;
}

LK_INLINE lk_lanes lk_lanes_mac_high(lk_lanes sum, lk_lanes a, lk_lanes b)
{
    const lk_sums wide = lk_lanes_mac(lk_sums_of(INT64_C(1) << 31), a, b);
    return sum + __builtin_ia32_pblendd256(lk_lanes_odd((lk_lanes)wide.even), (lk_lanes)wide.odd, 0xAA);
}

#elif defined(__aarch64__)
#include <arm_neon.h>

#define LK_LANES 4
typedef int32x4_t lk_lanes;
typedef struct { int64x2_t low, high; } lk_sums;

LK_INLINE lk_lanes lk_lanes_of(int32_t a) { return vdupq_n_s32(a); }
LK_INLINE lk_lanes lk_lanes_at(const int32_t *a) { return vld1q_s32(a); }
LK_INLINE void lk_lanes_store(int32_t *to, lk_lanes a) { vst1q_s32(to, a); }

LK_INLINE lk_sums lk_sums_of(int64_t a)
{
    const lk_sums sums = {vdupq_n_s64(a), vdupq_n_s64(a)};
    return sums;
}

LK_INLINE int64_t lk_sums_lane(lk_sums sums, int i) { return (i & 2 ? sums.high : sums.low)[i & 1]; }
LK_INLINE int64_t lk_sums_total(lk_sums sums) { return vaddvq_s64(vaddq_s64(sums.low, sums.high)); }

LK_INLINE lk_sums lk_lanes_mac(lk_sums sums, lk_lanes a, lk_lanes b)
{
    sums.low = vmlal_s32(sums.low, vget_low_s32(a), vget_low_s32(b));
    sums.high = vmlal_high_s32(sums.high, a, b);
    return sums;
}

LK_INLINE lk_lanes lk_lanes_mac_high(lk_lanes sum, lk_lanes a, lk_lanes b)
{
    const int32x2_t low = vrshrn_n_s64(vmull_s32(vget_low_s32(a), vget_low_s32(b)), 32);
    return vaddq_s32(sum, vrshrn_high_n_s64(low, vmull_high_s32(a, b), 32));
}

#else

#define LK_LANES 1
typedef int32_t lk_lanes;
typedef int64_t lk_sums;

LK_INLINE lk_lanes lk_lanes_of(int32_t a) { return a; }
LK_INLINE lk_lanes lk_lanes_at(const int32_t *a) { return *a; }
LK_INLINE void lk_lanes_store(int32_t *to, lk_lanes a) { *to = a; }
LK_INLINE lk_sums lk_sums_of(int64_t a) { return a; }
LK_INLINE int64_t lk_sums_lane(lk_sums sums, int i) { return (void)i, sums; }
LK_INLINE int64_t lk_sums_total(lk_sums sums) { return sums; }
LK_INLINE lk_sums lk_lanes_mac(lk_sums sums, lk_lanes a, lk_lanes b) { return lk_mac(sums, a, b); }
LK_INLINE lk_lanes lk_lanes_mac_high(lk_lanes sum, lk_lanes a, lk_lanes b) { return lk_mac_high(sum, a, b); }

#endif
#endif
