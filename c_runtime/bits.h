/* Integer helpers that both number formats use. */
#ifndef LK_BITS_H
#define LK_BITS_H

#include <stddef.h>
#include <stdint.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "checkpoints are the state's bytes, so the core must be little-endian"
#endif

#if defined(__GNUC__)
#define LK_INLINE static inline __attribute__((always_inline, unused))
#define LK_RARE static __attribute__((noinline, unused))
#define LK_RESTRICT __restrict
#else
#define LK_INLINE static inline
#define LK_RARE static
#define LK_RESTRICT
#endif

/* Ages stop here, where a float still counts exactly. */
#define LK_COUNT_LIMIT (UINT32_C(1) << 24)

LK_INLINE uint32_t lk_older(uint32_t age, uint32_t by)
{
    return age + by < LK_COUNT_LIMIT ? age + by : LK_COUNT_LIMIT;
}

/* The square root, rounded down. */
LK_RARE uint32_t lk_isqrt(uint64_t n)
{
    uint64_t root = 0;
    for (uint64_t bit = UINT64_C(1) << 62; bit; bit >>= 2) {
        const uint64_t trial = root + bit;
        root >>= 1;
        if (n >= trial) {
            n -= trial;
            root += bit;
        }
    }
    return (uint32_t)root;
}

LK_INLINE int lk_silent(const lk_real *x, int count)
{
    for (int i = 0; i < count; i++)
        if (x[i] != 0)
            return 0;
    return 1;
}

LK_INLINE void lk_copy(void *to, const void *from, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        ((uint8_t *)to)[i] = ((const uint8_t *)from)[i];
}

LK_INLINE void lk_zero(void *to, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        ((uint8_t *)to)[i] = 0;
}

#endif
