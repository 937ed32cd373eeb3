/* Helium, for fixed point only: its float instructions flush denormals, and so would not give
 * the reference's bits. */
#ifndef LK_HELIUM_H
#define LK_HELIUM_H

#include "lk_bits.h"

#if defined(__ARM_FEATURE_MVE) && defined(__GNUC__)
#define LK_HAS_HELIUM 1
#include <arm_mve.h>

/* These touch no more than `count` values. Lanes beyond them read as zero. */
LK_INLINE int16x8_t lk_load16(const int16_t *from, int count)
{
    return count >= 8 ? vldrhq_s16(from) : vldrhq_z_s16(from, vctp16q((uint32_t)count));
}

LK_INLINE int32x4_t lk_load32(const int32_t *from, int count)
{
    return count >= 4 ? vldrwq_s32(from) : vldrwq_z_s32(from, vctp32q((uint32_t)count));
}

LK_INLINE int32x4_t lk_load_widened(const int16_t *from, int count)
{
    return count >= 4 ? vldrhq_s32(from) : vldrhq_z_s32(from, vctp32q((uint32_t)count));
}

LK_INLINE void lk_store32(int32_t *to, int32x4_t values, int count)
{
    if (count >= 4)
        vstrwq_s32(to, values);
    else
        vstrwq_p_s32(to, values, vctp32q((uint32_t)count));
    LK_FENCE(); /* gcc 12 drops the first of two predicated stores to one address */
}

/* sum + the products of 8 values at a with those in b. */
LK_INLINE int32_t lk_mac_vector(int32_t sum, const int16_t *a, int16x8_t b)
{
    if (__builtin_constant_p(sum) && sum == 0)
        return vmladavq_s16(vldrhq_s16(a), b);
    return vmladavaq_s16(sum, vldrhq_s16(a), b);
}
#else
#define LK_HAS_HELIUM 0
#endif

#endif
