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

LK_INLINE int32x4_t lk_load_some(const int32_t *at, int count) { return lk_load32(&at, count); }

/* lk_tally on the next values. */
LK_INLINE void lk_tally_next(int32_t **at, int32x4_t a, int32x4_t rate, int count)
{
    const int32x4_t half = vrmulhq_s32(a, rate);
    const int32x4_t total = count < 4 ? lk_load_some(*at, count) : vldrwq_s32(*at);
    lk_store32(at, vqaddq_s32(total, vqaddq_s32(half, half)), count);
}

/* lk_times: the product's top word, saturated if it must be, above 12 bits of its bottom one. */
LK_INLINE int32x4_t lk_times_vector(int32x4_t a, int32x4_t signal)
{
    const int32x4_t top = vmulhq_s32(a, signal), moved = vqshlq_n_s32(top, 12);
    const int32x4_t joined = vsriq_n_s32(moved, vmulq_s32(a, signal), 20);
    return vpselq_s32(joined, moved, vcmpeqq_s32(vshrq_n_s32(moved, 12), top));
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
