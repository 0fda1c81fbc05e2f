/* How a moving quantile is cut into segments and tiles. Pure. */
#ifndef CLR_PLAN_SCAN_QUANTILES_H
#define CLR_PLAN_SCAN_QUANTILES_H

#include "kernels/scan/quantiles/cpu/worker_host.h"
#include "plan/plan.h"

/* The host's build for one instruction set. */
typedef struct clr_quantile_kernel {
    int lanes;
    void (*slide_sorted)(quantile_worker *w, i64 first_item); /* does an item in each lane */
    void (*slide_ranked)(quantile_worker *w, i64 item);
} clr_quantile_kernel;

/* The kernels count the elements of a segment, which has up to two windows, in 32 bits. */
#define CLR_LONGEST_QUANTILE_WINDOW (((i64)1 << 31) - 2 * SCAN_RANKED_UNIT)

/* Each makes a job of what clr_plan_scan() has filled in, with segments to suit one method. The
 * first two leave work for so many `lanes` or `threads`, and the third fits a tile of `most_keys`
 * if the window allows. */
quantile_job clr_plan_sorted(const clr_request *request, const scan_job *scan, int lanes);
quantile_job clr_plan_ranked(const clr_request *request, const scan_job *scan, int threads);
quantile_job clr_plan_wavelet(const clr_request *request, const scan_job *scan, i64 most_keys);

/* The program of kernels/scan/quantiles/wavelet.cl that `counts`, or the other. */
void clr_describe_wavelet(const clr_target *target, bool counts, dev_program *program);

#endif
