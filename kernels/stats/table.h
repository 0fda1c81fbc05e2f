/* The table of statistics. Every domain plans from it, and Python reads it as _core.STATISTICS.
 *
 * A statistic is a formula over fields. The loops add elements to fields, and know no statistic. */
#ifndef CLR_KERNELS_STATS_TABLE_H
#define CLR_KERNELS_STATS_TABLE_H

/* ---- Fields: what is kept of the elements of one output ---- */

/* The exact sums. y is a weight, the other number of a pair, or an imaginary part. */
enum { OF_X, OF_Y, OF_XX, OF_YY, OF_XY, CELL_SUMS };

/* In the order of a cell's words: see grouped/job.h. */
#define FIELD_GREATEST 1
#define FIELD_LEAST 2
#define FIELD_POSITION 4 /* of the first element that is the greatest, or the least */
#define FIELD_COUNT 8    /* of the elements that are neither masked nor skipped */
#define FIELD_NONZERO 16 /* the count of those that are not zero */
#define FIELD_SUM(of) (32 << (of))
#define FIELD_PAIRS 1024 /* keeps nothing, but says that there is a y */

/* As Python reads the fields, by the number of each one's bit. */
#define FIELD_NAMES "greatest", "least", "position", "count", "nonzero", "x", "y", "xx", "yy", "xy"

#define FIELD_X FIELD_SUM(OF_X)
#define FIELD_Y FIELD_SUM(OF_Y)
#define FIELD_XX FIELD_SUM(OF_XX)
#define FIELD_YY FIELD_SUM(OF_YY)
#define FIELD_XY FIELD_SUM(OF_XY)

#define FIELDS_OF_KEYS (FIELD_GREATEST | FIELD_LEAST | FIELD_POSITION)
#define FIELDS_OF_SUMS (FIELD_SUM(CELL_SUMS) - FIELD_SUM(0))
#define FIELDS_OF_PRODUCTS (FIELD_XX | FIELD_XY) /* yy comes only with xx */

#define FIELDS_OF_SUM FIELD_X
#define FIELDS_OF_MEAN (FIELD_COUNT | FIELD_X)
#define FIELDS_OF_VAR (FIELDS_OF_MEAN | FIELD_XX)
#define FIELDS_OF_COVARIANCE (FIELDS_OF_MEAN | FIELD_Y | FIELD_XY)
#define FIELDS_OF_CORRELATION (FIELDS_OF_COVARIANCE | FIELD_XX | FIELD_YY)

/* ---- Formulas: from fields to a result ---- */

enum {
    FORMULA_COUNT,
    FORMULA_SUM, /* of one of the sums */
    FORMULA_MEAN,
    FORMULA_VAR, /* of complex numbers, the sum of the components' variances */
    FORMULA_STD,
    FORMULA_MIN,
    FORMULA_MAX,
    FORMULA_PEAK, /* the largest magnitude */
    FORMULA_ROOT, /* of the sum of squares */
    FORMULA_ARGMIN,
    FORMULA_ARGMAX,
    FORMULA_NONZERO,
    FORMULA_ALL,
    /* The states of kernels/reduce deliver those so far. The others need the cells of groups. */
    PLAIN_FORMULAS,
    FORMULA_IS_ZERO = PLAIN_FORMULAS, /* whether one of the sums is exactly zero */
    FORMULA_WEIGHTED_MEAN,
    FORMULA_COVARIANCE,
    FORMULA_CORRELATION,
    FORMULA_CELL, /* the fields themselves, to be merged with others later */
    FORMULAS
};

/* ---- The table ---- */

/* The dtype of a result, as NumPy chooses it. */
enum {
    DTYPE_BOOL,
    DTYPE_INDEX,      /* int64 */
    DTYPE_OF_ELEMENT, /* the elements' own */
    DTYPE_OF_SUM,     /* the same, but 64 bits for integers */
    DTYPE_FLOAT,      /* the same, but float64 for integers */
    DTYPE_REAL_FLOAT  /* as DTYPE_FLOAT, but real for complex elements */
};
#define DTYPE_NAMES "bool", "index", "of_element", "of_sum", "float", "real_float"

enum {
    REAL_ONLY = 1,  /* it refuses complex elements */
    MAGNITUDES = 2, /* x stands for |x| */
    CONJUGATES = 4, /* x stands for its complex conjugate */
    WEIGHTED = 8,   /* y is a weight, and so is real even where x is complex */
    MOVABLE = 16    /* the loops of kernels/scan compute it in windows */
};
#define TRAIT_NAMES "real_only", "magnitudes", "conjugates", "weighted", "movable"

/* Each row has a name, a FORMULA_, the fields that it needs, a DTYPE_, the power of the elements'
 * unit in the result's, and traits. */
/* clang-format off */
#define STATISTICS(ROW) \
ROW(sum,            SUM,           FIELD_X,                         OF_SUM,     1, MOVABLE) \
ROW(mean,           MEAN,          FIELDS_OF_MEAN,                  FLOAT,      1, MOVABLE) \
ROW(var,            VAR,           FIELDS_OF_VAR,                   REAL_FLOAT, 2, MOVABLE) \
ROW(std,            STD,           FIELDS_OF_VAR,                   REAL_FLOAT, 1, MOVABLE) \
ROW(min,            MIN,           FIELD_LEAST,                     OF_ELEMENT, 1, REAL_ONLY | MOVABLE) \
ROW(max,            MAX,           FIELD_GREATEST,                  OF_ELEMENT, 1, REAL_ONLY | MOVABLE) \
ROW(argmin,         ARGMIN,        FIELD_LEAST | FIELD_POSITION,    INDEX,      0, REAL_ONLY) \
ROW(argmax,         ARGMAX,        FIELD_GREATEST | FIELD_POSITION, INDEX,      0, REAL_ONLY) \
ROW(count,          COUNT,         FIELD_COUNT,                     INDEX,      0, 0) \
ROW(count_nonzero,  NONZERO,       FIELD_NONZERO,                   INDEX,      0, 0) \
ROW(any,            NONZERO,       FIELD_NONZERO,                   BOOL,       0, 0) \
ROW(all,            ALL,           FIELD_NONZERO | FIELD_COUNT,     BOOL,       0, 0) \
ROW(norm1,          SUM,           FIELD_X,                         REAL_FLOAT, 1, REAL_ONLY | MAGNITUDES) \
ROW(norm2,          ROOT,          FIELD_XX,                        REAL_FLOAT, 1, 0) \
ROW(norminf,        PEAK,          FIELD_GREATEST,                  REAL_FLOAT, 1, REAL_ONLY | MAGNITUDES) \
ROW(dot,            SUM,           FIELD_XY,                        OF_ELEMENT, 1, 0) \
ROW(vdot,           SUM,           FIELD_XY,                        OF_ELEMENT, 1, CONJUGATES) \
ROW(weighted_sum,   SUM,           FIELD_XY,                        OF_SUM,     1, WEIGHTED) \
ROW(weighted_mean,  WEIGHTED_MEAN, FIELD_XY | FIELD_Y,              FLOAT,      1, WEIGHTED) \
ROW(sum_of_weights, SUM,           FIELD_Y,                         REAL_FLOAT, 0, WEIGHTED) \
ROW(weightless,     IS_ZERO,       FIELD_Y,                         BOOL,       0, WEIGHTED) \
ROW(covariance,     COVARIANCE,    FIELDS_OF_COVARIANCE,            REAL_FLOAT, 1, REAL_ONLY) \
ROW(correlation,    CORRELATION,   FIELDS_OF_CORRELATION,           REAL_FLOAT, 0, REAL_ONLY)
/* clang-format on */

#endif
