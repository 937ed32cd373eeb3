/* What depends on the bits of a float. */
#ifndef LK_PRECISION_H
#define LK_PRECISION_H

LK_INLINE uint32_t lk_bits_of(const float *a)
{
    uint32_t bits;
    lk_copy_word(&bits, a);
    return bits;
}

/* |*a| < 2^exponent. It reads the bits, so it rejects NaN under -ffast-math too. */
LK_INLINE int lk_within(const float *a, int exponent)
{
    return lk_bits_of(a) << 1 < (uint32_t)(127 + exponent) << 24;
}

LK_INLINE float lk_abs(float a)
{
#if defined(__GNUC__)
    return __builtin_fabsf(a);
#else
    return a > 0 ? a : 0 - a;
#endif
}

/* The correctly rounded square root of a finite a >= 0, without libm. */
LK_INLINE float lk_sqrt(float a)
{
#if defined(__GNUC__) && defined(__aarch64__)
    __asm__("fsqrt %s0, %s0" : "+w"(a));
#elif defined(__GNUC__) && defined(__ARM_FP)
    __asm__("vsqrt.f32 %0, %0" : "+t"(a));
#elif defined(__GNUC__) && defined(__riscv_fsqrt)
    __asm__("fsqrt.s %0, %0" : "+f"(a));
#elif defined(__GNUC__) && defined(__AVX__)
    __asm__("vsqrtss %0, %0, %0" : "+x"(a));
#elif defined(__GNUC__) && defined(__SSE_MATH__)
    __asm__("sqrtss %0, %0" : "+x"(a));
#else
    uint32_t bits = lk_bits_of(&a) & INT32_MAX;
    if (bits == 0)
        return a;
    int exponent = bits >> 23 ? (int)(bits >> 23) : 1;
    uint32_t digits = bits - ((uint32_t)(exponent - 1) << 23);
    for (; !(digits >> 23); digits <<= 1)
        exponent--;
    /* One bit more than is kept decides the rounding: a root is never exactly halfway. */
    const uint32_t root = lk_isqrt((uint64_t)digits << (exponent & 1 ? 25 : 26));
    bits = ((uint32_t)((exponent + 125) / 2) << 23) + ((root + 1) >> 1);
    lk_copy_word(&a, &bits);
#endif
    return a;
}

#endif
