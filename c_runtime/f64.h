/* The same for double, which only the Python backend compiles. */
#ifndef LK_PRECISION_H
#define LK_PRECISION_H

LK_INLINE double lk_abs(double a) { return __builtin_fabs(a); }
LK_INLINE double lk_sqrt(double a) { return __builtin_sqrt(a); }

LK_INLINE int lk_within(const double *a, int exponent)
{
    return lk_abs(*a) < (double)(INT64_C(1) << exponent);
}

#endif
