/* The inner loop of the benchmarks' reference. It shares no code with clreduce. */
#include <stdint.h>
#include <string.h>

/* A finite value is the result times 2^(*exponent - 1075). */
static int64_t split(double value, unsigned *exponent) {
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    const unsigned field = (bits >> 52) & 0x7ff;
    const int64_t mantissa = (bits & ((INT64_C(1) << 52) - 1)) | (int64_t)(field != 0) << 52;
    const int64_t sign = bits >> 63;
    *exponent = field + (field == 0);
    return (mantissa ^ sign) - sign;
}

/* Add each x[i] * y[i] to one of 4096 bins; bin k counts units of 2^(k - 2150). A product is below
 * 2^106, so the bins have room for 2^21 items. */
void add_products(const double *x, const double *y, int64_t items, __int128 *bins) {
    for (int64_t i = 0; i < items; i++) {
        unsigned x_exponent;
        unsigned y_exponent;
        const __int128 product = (__int128)split(x[i], &x_exponent) * split(y[i], &y_exponent);
        bins[x_exponent + y_exponent] += product;
    }
}
