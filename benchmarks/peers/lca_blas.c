/* The paper's LCA loop in float64 over BLAS, which arrives as function pointers. */
typedef void gemv(const char *, const int *, const int *, const double *, const double *,
                  const int *, const double *, const int *, const double *, double *, const int *);
typedef int iamax(const int *, const double *, const int *);
typedef void scal(const int *, const double *, double *, const int *);
typedef void axpy(const int *, const double *, const double *, const int *, double *, const int *);
typedef double nrm2(const int *, const double *, const int *);

/* lobes holds k unit rows, with their lengths and hits beside them. */
void learn(gemv *dgemv, iamax *idamax, scal *dscal, axpy *daxpy, nrm2 *dnrm2, const double *samples,
           long n, int k, double *lobes, double *lengths, double *hits, double *responses)
{
    const int step = 1;
    const double one = 1, zero = 0;
    for (const double *y = samples; y < samples + n * k; y += k) {
        dgemv("T", &k, &k, &one, lobes, &k, y, &step, &zero, responses, &step);
        const int j = idamax(&k, responses, &step) - 1;
        const double w2 = ++hits[j] > 20 ? 3 / hits[j] : 1 / hits[j];
        const double keep = (1 - w2) * lengths[j], add = w2 * responses[j];
        dscal(&k, &keep, lobes + j * k, &step);
        daxpy(&k, &add, y, &step, lobes + j * k, &step);
        lengths[j] = dnrm2(&k, lobes + j * k, &step);
        const double inverse = 1 / lengths[j];
        dscal(&k, &inverse, lobes + j * k, &step);
    }
}
