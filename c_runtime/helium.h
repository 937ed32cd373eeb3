/* Helium, for fixed point only: its float instructions flush denormals, and so would not give
 * the reference's bits. */
#ifndef LK_HELIUM_H
#define LK_HELIUM_H

#include "lk_bits.h"

#if defined(__ARM_FEATURE_MVE) && defined(__GNUC__)
#define LK_HAS_HELIUM 1
#include <arm_mve.h>

/* Each of these moves the next `count` values, or as many as fill a vector; lanes beyond them read
 * as zero. They advance *at in assembly, since gcc otherwise computes every address anew. */
#define LK_LOAD_NEXT(instruction, bytes, vector, at)                                             \
    __asm__ volatile(instruction " %q0, [%1], #" #bytes : "=w"(vector), "+l"(*at) : : "memory")
#define LK_STORE_NEXT(instruction, bytes, vector, at)                                            \
    __asm__ volatile(instruction " %q1, [%0], #" #bytes : "+l"(*at) : "w"(vector) : "memory")

LK_INLINE int16x8_t lk_load16(const int16_t **at, int count)
{
    int16x8_t values;
    if (count < 8)
        return vldrhq_z_s16(*at, vctp16q((uint32_t)count));
    LK_LOAD_NEXT("vldrh.u16", 16, values, at);
    return values;
}

LK_INLINE int32x4_t lk_load32(const int32_t **at, int count)
{
    int32x4_t values;
    if (count < 4)
        return vldrwq_z_s32(*at, vctp32q((uint32_t)count));
    LK_LOAD_NEXT("vldrw.u32", 16, values, at);
    return values;
}

LK_INLINE int32x4_t lk_load_widened(const int16_t **at, int count)
{
    int32x4_t values;
    if (count < 4)
        return vldrhq_z_s32(*at, vctp32q((uint32_t)count));
    LK_LOAD_NEXT("vldrh.s32", 8, values, at);
    return values;
}

LK_INLINE void lk_store32(int32_t **at, int32x4_t values, int count)
{
    if (count < 4) {
        vstrwq_p_s32(*at, values, vctp32q((uint32_t)count));
        LK_FENCE(); /* gcc 12 drops the first of two predicated stores to one address */
    } else {
        LK_STORE_NEXT("vstrw.32", 16, values, at);
    }
}

LK_INLINE void lk_store_narrowed(int16_t **at, int32x4_t values)
{
    LK_STORE_NEXT("vstrh.32", 8, values, at);
}

LK_INLINE int32x4_t lk_load_some(const int32_t *at, int count) { return count < 4 ? lk_load32(&at, count) : vldrwq_s32(at); }

LK_INLINE void lk_store_two(int32_t **at, int32_t first, int32_t second)
{
    __asm__ volatile("strd %1, %2, [%0], #8" : "+r"(*at) : "r"(first), "r"(second) : "memory");
}

/* The offsets of four values that lie so many bytes apart. */
LK_INLINE uint32x4_t lk_apart(uint32_t bytes)
{
    const uint32x4_t offsets = {0, bytes, 2 * bytes, 3 * bytes};
    return offsets;
}

LK_INLINE int32x4_t lk_gather(const int32_t *at, uint32x4_t offsets, int count)
{
    LK_FENCE(); /* gcc 12 does not know that gathers and scatters touch memory */
    return count < 4 ? vldrwq_gather_offset_z_s32(at, offsets, vctp32q((uint32_t)count)) : vldrwq_gather_offset_s32(at, offsets);
}

LK_INLINE void lk_scatter(int32_t *at, uint32x4_t offsets, int32x4_t values, int count)
{
    if (count < 4)
        vstrwq_scatter_offset_p_s32(at, offsets, values, vctp32q((uint32_t)count));
    else
        vstrwq_scatter_offset_s32(at, offsets, values);
    LK_FENCE();
}

/* The namesakes of these are in lk_math.h. */
LK_INLINE int32x4_t lk_scale_vector(int32x4_t a, int32_t rate) { return vqrdmulhq_n_s32(a, rate); }
LK_INLINE int32x4_t lk_add_twice_vector(int32x4_t total, int32x4_t half) { return vqaddq_s32(total, vqaddq_s32(half, half)); }
#define lk_saturate_vector(a, bits) vshrq_n_s32(vqshlq_n_s32(a, 32 - (bits)), 32 - (bits))

/* The whole part of a * rate + *carry. Its fraction goes back to *carry. */
LK_INLINE int32x4_t lk_split_vector(int32x4_t *carry, int32x4_t a, int32_t rate)
{
    const int32x4_t low = vdupq_n_s32(INT32_MAX), fraction = vaddq_s32(vandq_s32(vmulq_n_s32(a, rate), low), *carry);
    *carry = vandq_s32(fraction, low);
    return vsubq_s32(vqdmulhq_n_s32(a, rate), vshrq_n_s32(fraction, 31));
}

LK_INLINE int32x4_t lk_carried_vector(int32x4_t *carry, int32x4_t a, int32_t a_rate, int32x4_t b, int32_t b_rate)
{
    const int32x4_t first = lk_split_vector(carry, a, a_rate);
    return vaddq_s32(first, lk_split_vector(carry, b, b_rate));
}

/* sum + the products of the lanes. */
LK_INLINE int32_t lk_mac_vector(int32_t sum, int16x8_t a, int16x8_t b)
{
    return __builtin_constant_p(sum) && sum == 0 ? vmladavq_s16(a, b) : vmladavaq_s16(sum, a, b);
}
#else
#define LK_HAS_HELIUM 0
#endif

#endif
