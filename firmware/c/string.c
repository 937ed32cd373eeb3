/* The four functions that compilers expect even without a C library. The volatile accesses keep
 * each loop from being compiled into a call to itself, and `used` keeps link-time optimisation
 * from dropping them before it makes up its own calls. */
#include <stddef.h>

__attribute__((used)) void *memcpy(void *to, const void *from, size_t n)
{
    volatile unsigned char *t = to;
    const unsigned char *f = from;
    while (n--) {
        *t++ = *f++;
    }
    return to;
}

__attribute__((used)) void *memmove(void *to, const void *from, size_t n)
{
    volatile unsigned char *t = to;
    const unsigned char *f = from;
    for (size_t i = 0; i < n; i++) {
        size_t at = t < f ? i : n - 1 - i;
        t[at] = f[at];
    }
    return to;
}

__attribute__((used)) void *memset(void *to, int value, size_t n)
{
    volatile unsigned char *t = to;
    while (n--) {
        *t++ = (unsigned char)value;
    }
    return to;
}

__attribute__((used)) int memcmp(const void *left, const void *right, size_t n)
{
    const volatile unsigned char *l = left, *r = right;
    for (; n; n--, l++, r++) {
        if (*l != *r) {
            return *l - *r;
        }
    }
    return 0;
}
