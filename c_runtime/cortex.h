/* What the Cortex-M kernels are built from. Each function has a plain C meaning, which any other
 * core or compiler gets, and may have one instruction that computes the same. */
#ifndef LK_CORTEX_H
#define LK_CORTEX_H

#include "lk_bits.h"

#if defined(__GNUC__) && defined(__thumb2__) && defined(__ARM_FP)
#define LK_HAS_FPU 1
#else
#define LK_HAS_FPU 0
#endif

#if defined(__GNUC__)
typedef uint16_t __attribute__((may_alias)) lk_half;
#else
typedef uint16_t lk_half;
#endif

/* The bits of up to 8 values. A load that follows another takes one cycle less. */
LK_INLINE void lk_load_words(uint32_t *words, const lk_real *from, int count)
{
    LK_UNROLL
    for (int i = 0; i < count; i++) {
        const union { lk_real value; uint32_t bits; } word = {from[i]};
        words[i] = word.bits;
        LK_FENCE(); /* two words in one instruction would take a cycle more */
    }
}

/* Two neighbouring values as one word, the first in the low half. They need not be aligned. */
LK_INLINE int32_t lk_pair_at(const int16_t *x)
{
    int32_t pair;
    lk_copy_word(&pair, x);
    return pair;
}

/* sum + the products of the two low halves and of the two high halves. */
LK_INLINE int64_t lk_mac_pairs_wide(int64_t sum, int32_t a, int32_t b)
{
#if LK_HAS_DSP
    __asm__("smlald %Q0, %R0, %1, %2" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
#else
    return sum + (int32_t)(int16_t)a * (int16_t)b + (a >> 16) * (b >> 16);
#endif
}

/* The same, where the sum fits 32 bits. */
LK_INLINE int32_t lk_mac_pairs(int32_t sum, int32_t a, int32_t b)
{
#if LK_HAS_DSP
    if (__builtin_constant_p(sum) && sum == 0)
        __asm__("smuad %0, %1, %2" : "=r"(sum) : "r"(a), "r"(b));
    else
        __asm__("smlad %0, %1, %2, %3" : "=r"(sum) : "r"(a), "r"(b), "r"(sum));
    return sum;
#else
    return (int32_t)lk_mac_pairs_wide(sum, a, b);
#endif
}

/* a, computed here and now, so that it does not split a run of loads. */
LK_INLINE int32_t lk_now(int32_t a)
{
#if defined(__GNUC__) && defined(__thumb2__)
    __asm__ volatile("" : "+r"(a));
#endif
    return a;
}

/* The pair (low >> shift, high >> shift), for a constant shift from 16 to 31. */
#if LK_HAS_DSP
#define LK_PAIR(low, high, shift)                                                                \
    __extension__({                                                                              \
        int32_t pair;                                                                            \
        __asm__("pkhtb %0, %1, %2, asr #" #shift                                                 \
                : "=r"(pair)                                                                     \
                : "r"((high) >> (shift - 16)), "r"(low));                                        \
        pair;                                                                                    \
    })
#else
#define LK_PAIR(low, high, shift)                                                                \
    (int32_t)((uint32_t)((high) >> shift) << 16 | (uint16_t)((low) >> shift))
#endif

/* a, computed here and now. On Cortex-M4 a multiply and an add take a cycle each if another
 * instruction comes between them; joined in a VMLA, they take three. */
LK_INLINE float lk_settled(float a)
{
#if LK_HAS_FPU
    __asm__ volatile("" : "+t"(a));
#endif
    return a;
}

/* The next two take up to 8 values, in arrays that are meant to live in registers. */
LK_INLINE void lk_products(float *to, const float *a, float b, int count)
{
    LK_UNROLL
    for (int i = 0; i < count; i++)
        to[i] = lk_settled(a[i] * b);
}

LK_INLINE void lk_add_to(float *sums, const float *terms, int count)
{
    LK_UNROLL
    for (int i = 0; i < count; i++) {
#if LK_HAS_FPU
        /* In the sum's own register, which gcc would not choose by itself. */
        __asm__ volatile("vadd.f32 %0, %0, %1" : "+t"(sums[i]) : "t"(terms[i]));
#else
        sums[i] += terms[i];
#endif
    }
}

/* For the next 1 or 2 words and as many xs: *whole += word * x, and *top += (word >> 16) * x. */
LK_INLINE void lk_mac_packed(uint32_t *whole, uint32_t *top, const uint32_t **words,
                             const uint32_t **xs, int count)
{
#if LK_IS_M0
#define LK_MAC_PACKED(word)                                                                      \
    "ldmia %[xs]!, {r4}\n lsrs r5, " word ", #16\n muls r5, r4, r5\n add %[top], r5\n"           \
    "muls r4, " word ", r4\n add %[whole], r4\n"
    if (count == 2) {
        __asm__ volatile(".syntax unified\n ldmia %[words]!, {r2, r3}\n"
                         LK_MAC_PACKED("r2") LK_MAC_PACKED("r3")
                         : [whole] "+h"(*whole), [top] "+l"(*top), [words] "+l"(*words), [xs] "+l"(*xs)
                         :
                         : "r2", "r3", "r4", "r5", "cc", "memory");
        return;
    }
#endif
    for (int i = 0; i < count; i++) {
        const uint32_t word = *(*words)++, x = *(*xs)++;
        *top += (word >> 16) * x;
        *whole += word * x;
    }
}

#endif
