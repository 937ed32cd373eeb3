/* What CMSIS-DSP needs of CMSIS-Core, which its source distribution leaves out. Each intrinsic
 * is the single instruction that CMSIS-Core makes it. */
#ifndef CMSIS_COMPILER_H
#define CMSIS_COMPILER_H

#include <arm_acle.h>

/* Images are freestanding, where these would otherwise be real calls. */
#define memcpy __builtin_memcpy
#define fabsf __builtin_fabsf

#define __ASM __asm__
#define __STATIC_INLINE static inline
#define __STATIC_FORCEINLINE static inline __attribute__((always_inline))
#define __ALIGNED(n) __attribute__((aligned(n)))
#define __WEAK __attribute__((weak))
#define __RESTRICT __restrict

#define __CLZ(x) ((uint8_t)((x) ? __builtin_clz(x) : 32))
#define __ROR(x, n) ((uint32_t)(x) >> (n) | (uint32_t)(x) << (32 - (n)))

#ifdef __ARM_FEATURE_SAT
#define __SSAT __ssat
#define __USAT __usat
#else
__STATIC_FORCEINLINE int32_t __SSAT(int32_t x, uint32_t bits)
{
    const int32_t most = (int32_t)((1u << (bits - 1)) - 1);
    return x > most ? most : x < -1 - most ? -1 - most : x;
}
#endif

#ifdef __ARM_FEATURE_DSP
#define __QADD __qadd
#define __QSUB __qsub
#define __QADD16 __qadd16
#define __QSUB16 __qsub16
#define __SMLAD __smlad
#define __SMLADX __smladx
#define __SMLALD __smlald
#define __SMUAD __smuad
#define __SXTB16 __sxtb16
#define PACK(form, a, b, n)                                                                      \
    ({                                                                                           \
        uint32_t packed;                                                                         \
        __asm__(form : "=r"(packed) : "r"((uint32_t)(a)), "r"((uint32_t)(b)), "i"(n));           \
        packed;                                                                                  \
    })
#define __PKHBT(a, b, n) PACK("pkhbt %0, %1, %2, lsl %3", a, b, n)
#define __PKHTB(a, b, n) ((n) ? PACK("pkhtb %0, %1, %2, asr %3", a, b, (n) ? (n) : 1) : __PKHBT(b, a, 0))
__STATIC_FORCEINLINE int32_t __SMMLA(int32_t a, int32_t b, int32_t sum)
{
    __asm__("smmla %0, %1, %2, %0" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
}
#endif

#endif
