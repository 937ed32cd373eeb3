/* SPDX-License-Identifier: MIT-0 */
/* Integer helpers that both number formats use. */
#ifndef EEG_BITS_H
#define EEG_BITS_H

#include <stddef.h>
#include <stdint.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "checkpoints are the state's bytes, so the core must be little-endian"
#endif

#if defined(__GNUC__)
#define EEG_INLINE static inline __attribute__((always_inline, unused))
#define EEG_RARE static __attribute__((cold, noinline, unused))
#define EEG_APART __attribute__((noinline))
#define EEG_RESTRICT __restrict
#define EEG_SELDOM(condition) __builtin_expect(!!(condition), 0)
#else
#define EEG_INLINE static inline
#define EEG_RARE static
#define EEG_APART
#define EEG_RESTRICT
#define EEG_SELDOM(condition) (condition)
#endif

/* On Cortex-M a loop's own instructions cost as much as a short body, and -O2 leaves them in. */
#if defined(__thumb__) && (defined(__clang__) || __GNUC__ >= 8) && !defined(EEG_NO_UNROLL)
#define EEG_PRAGMA(text) _Pragma(#text)
#define EEG_UNROLL_BY(count) EEG_PRAGMA(GCC unroll count)
#else
#define EEG_UNROLL_BY(count)
#endif
#if defined(__thumb2__)
#define EEG_UNROLL EEG_UNROLL_BY(8)
#define EEG_UNROLL_FAR EEG_UNROLL_BY(64)
#else
#define EEG_UNROLL /* without long multiplies, bodies are not short */
#define EEG_UNROLL_FAR
#endif

/* For a short loop with independent turns. gcc would unroll it, and then fail to vectorise it. */
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ >= 8 && (defined(__SSE2__) || defined(__aarch64__))
#define EEG_ACROSS _Pragma("GCC unroll 4")
#else
#define EEG_ACROSS EEG_UNROLL
#endif

/* For a loop of a few turns over a block, which then lives in registers. */
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ >= 8 && (defined(__SSE2__) || defined(__aarch64__))
#define EEG_UNROLL_WHOLLY _Pragma("GCC unroll 20")
#define EEG_ACROSS_ALL _Pragma("GCC unroll 1") _Pragma("GCC ivdep")
#else
#define EEG_UNROLL_WHOLLY EEG_UNROLL
#define EEG_ACROSS_ALL
#endif

/* Nothing in memory moves across this. It keeps gcc from loading so early that registers spill. */
#if defined(__GNUC__) && defined(__thumb__)
#define EEG_FENCE() __asm__ volatile("" ::: "memory")
#else
#define EEG_FENCE() ((void)0)
#endif

/* Hides where a value came from, so that a Cortex-M keeps it rather than working it out again. */
#if defined(__GNUC__) && defined(__thumb__)
#define EEG_OPAQUE(value) __asm__("" : "+r"(value))
#else
#define EEG_OPAQUE(value) ((void)0)
#endif

/* Cortex-M0's assembly takes nearly every register, which a compiler finds only if it optimises. */
#if defined(__GNUC__) && defined(__ARM_ARCH_6M__) && defined(__OPTIMIZE__)
#define EEG_IS_M0 1
#else
#define EEG_IS_M0 0
#endif

#if defined(__GNUC__) && defined(__arm__) && defined(__ARM_FEATURE_DSP) && __ARM_ARCH >= 7
#define EEG_HAS_DSP 1
#else
#define EEG_HAS_DSP 0
#endif

/* Ages stop here, where a float still counts exactly. */
#define EEG_COUNT_LIMIT (UINT32_C(1) << 24)

EEG_INLINE uint32_t eeg_older(uint32_t age, uint32_t by)
{
    return age + by < EEG_COUNT_LIMIT ? age + by : EEG_COUNT_LIMIT;
}

/* The square root, rounded down. */
EEG_RARE uint32_t eeg_isqrt(uint64_t n)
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

EEG_INLINE int eeg_silent(const eeg_real *x, int count)
{
    for (int i = 0; i < count; i++)
        if (x[i] != 0)
            return 0;
    return 1;
}

EEG_INLINE void eeg_copy(void *to, const void *from, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        ((uint8_t *)to)[i] = ((const uint8_t *)from)[i];
}

/* Four bytes, of any type and alignment. */
EEG_INLINE void eeg_copy_word(void *to, const void *from)
{
#if defined(__GNUC__)
    __builtin_memcpy(to, from, 4);
#else
    eeg_copy(to, from, 4);
#endif
}

EEG_INLINE void eeg_zero(void *to, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        ((uint8_t *)to)[i] = 0;
}

#endif
