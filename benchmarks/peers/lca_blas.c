/* The paper's LCA loop in float32 over BLAS, which arrives as function pointers. */
typedef void gemv(const char *, const int *, const int *, const float *, const float *,
                  const int *, const float *, const int *, const float *, float *, const int *);
typedef int iamax(const int *, const float *, const int *);
typedef void scal(const int *, const float *, float *, const int *);
typedef void axpy(const int *, const float *, const float *, const int *, float *, const int *);
typedef float dot(const int *, const float *, const int *, const float *, const int *);

/* lobes holds k unit rows, with their lengths and hits beside them. */
void learn(gemv *sgemv, iamax *isamax, scal *sscal, axpy *saxpy, dot *sdot, const float *samples,
           long n, int k, float *lobes, float *lengths, float *hits, float *responses)
{
    const int step = 1;
    const float one = 1, zero = 0;
    for (const float *y = samples; y < samples + n * k; y += k) {
        sgemv("T", &k, &k, &one, lobes, &k, y, &step, &zero, responses, &step);
        const int j = isamax(&k, responses, &step) - 1;
        const float w2 = ++hits[j] > 20 ? 3 / hits[j] : 1 / hits[j];
        const float keep = (1 - w2) * lengths[j], add = w2 * responses[j];
        sscal(&k, &keep, lobes + j * k, &step);
        saxpy(&k, &add, y, &step, lobes + j * k, &step);
        lengths[j] = __builtin_sqrtf(sdot(&k, lobes + j * k, &step, lobes + j * k, &step));
        const float inverse = 1 / lengths[j];
        sscal(&k, &inverse, lobes + j * k, &step);
    }
}
