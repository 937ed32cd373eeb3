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
#define LK_RARE static __attribute__((cold, noinline, unused))
#define LK_APART __attribute__((noinline))
#define LK_RESTRICT __restrict
#define LK_SELDOM(condition) __builtin_expect(!!(condition), 0)
#else
#define LK_INLINE static inline
#define LK_RARE static
#define LK_APART
#define LK_RESTRICT
#define LK_SELDOM(condition) (condition)
#endif

/* On Cortex-M a loop's own instructions cost as much as a short body, and -O2 leaves them in. */
#if defined(__thumb__) && (defined(__clang__) || __GNUC__ >= 8) && !defined(LK_NO_UNROLL)
#define LK_PRAGMA(text) _Pragma(#text)
#define LK_UNROLL_BY(count) LK_PRAGMA(GCC unroll count)
#else
#define LK_UNROLL_BY(count)
#endif
#if defined(__thumb2__)
#define LK_UNROLL LK_UNROLL_BY(8)
#define LK_UNROLL_FAR LK_UNROLL_BY(64)
#else
#define LK_UNROLL /* without long multiplies, bodies are not short */
#define LK_UNROLL_FAR
#endif

/* For a short loop with independent turns. gcc would unroll it, and then fail to vectorise it. */
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ >= 8 && (defined(__SSE2__) || defined(__aarch64__))
#define LK_ACROSS _Pragma("GCC unroll 4")
#else
#define LK_ACROSS LK_UNROLL
#endif

/* For a loop of a few turns over a block, which then lives in registers. */
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ >= 8 && (defined(__SSE2__) || defined(__aarch64__))
#define LK_UNROLL_WHOLLY _Pragma("GCC unroll 20")
#define LK_ACROSS_ALL _Pragma("GCC unroll 1") _Pragma("GCC ivdep")
#else
#define LK_UNROLL_WHOLLY LK_UNROLL
#define LK_ACROSS_ALL
#endif

/* Nothing in memory moves across this. It keeps gcc from loading so early that registers spill. */
#if defined(__GNUC__) && defined(__thumb__)
#define LK_FENCE() __asm__ volatile("" ::: "memory")
#else
#define LK_FENCE() ((void)0)
#endif

/* Hides where a value came from, so that a Cortex-M keeps it rather than working it out again. */
#if defined(__GNUC__) && defined(__thumb__)
#define LK_OPAQUE(value) __asm__("" : "+r"(value))
#else
#define LK_OPAQUE(value) ((void)0)
#endif

/* Cortex-M0's assembly takes nearly every register, which a compiler finds only if it optimises. */
#if defined(__GNUC__) && defined(__ARM_ARCH_6M__) && defined(__OPTIMIZE__)
#define LK_IS_M0 1
#else
#define LK_IS_M0 0
#endif

#if defined(__GNUC__) && defined(__arm__) && defined(__ARM_FEATURE_DSP) && __ARM_ARCH >= 7
#define LK_HAS_DSP 1
#else
#define LK_HAS_DSP 0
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

/* Four bytes, of any type and alignment. */
LK_INLINE void lk_copy_word(void *to, const void *from)
{
#if defined(__GNUC__)
    __builtin_memcpy(to, from, 4);
#else
    lk_copy(to, from, 4);
#endif
}

LK_INLINE void lk_zero(void *to, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        ((uint8_t *)to)[i] = 0;
}

#endif
