/* The table of statistics. Every domain plans from it, and Python reads it as _core.STATISTICS.
 *
 * A statistic is a formula over fields. The loops add elements to fields, and know no statistic. */
#ifndef CLR_KERNELS_STATS_TABLE_H
#define CLR_KERNELS_STATS_TABLE_H

/* ---- Fields: what is kept of the elements of one output ---- */

/* The operands. y is the other number of a pair, or an imaginary part, and w is a weight. */
enum { OPERAND_X, OPERAND_Y, OPERAND_W, OPERANDS };

/* The exact sums, with the powers of x and of y in their terms. Where there are weights, each term
 * also has the factor w. So the sum OF_XX is then that of w x^2, and OF_W that of the weights. */
/* clang-format off */
#define SUMS_OF_POWERS(SUM) \
SUM(X,    1, 0) \
SUM(Y,    0, 1) \
SUM(W,    0, 0) \
SUM(XX,   2, 0) \
SUM(YY,   0, 2) \
SUM(XY,   1, 1) \
SUM(XXX,  3, 0) \
SUM(XXXX, 4, 0)
/* clang-format on */

/* The most factors that a term may have. */
#define MOST_DEGREE 4

#define NUMBER_OF_SUM(name, x_power, y_power) OF_##name,
enum { SUMS_OF_POWERS(NUMBER_OF_SUM) CELL_SUMS };

/* In the order of a cell's words: see grouped/job.h. */
#define FIELD_GREATEST 1
#define FIELD_LEAST 2
#define FIELD_POSITION 4 /* of the first element that is the greatest, or the least */
#define FIELD_COUNT 8    /* of the elements that are neither masked nor skipped */
#define FIELD_NONZERO 16 /* the count of those that are not zero */
#define FIELD_SUM(of) (32 << (of))
#define FIELD_WEIGHTS FIELD_SUM(CELL_SUMS) /* keeps nothing, but says that there is a w */
#define FIELD_RANKS                                                                                \
    FIELD_SUM(CELL_SUMS + 1) /* the elements at some ranks, which no cell can keep */
#define FIELD_PAIRS FIELD_SUM(CELL_SUMS + 2) /* keeps nothing, but says that there is a y */

/* As Python reads the fields, by the number of each one's bit. */
#define FIELD_NAMES                                                                                \
    "greatest", "least", "position", "count", "nonzero", "x", "y", "w", "xx", "yy", "xy", "xxx",   \
        "xxxx", "weights", "ranks"

#define FIELD_X FIELD_SUM(OF_X)
#define FIELD_Y FIELD_SUM(OF_Y)
#define FIELD_W FIELD_SUM(OF_W)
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
#define FIELDS_OF_SKEW (FIELDS_OF_VAR | FIELD_SUM(OF_XXX))
#define FIELDS_OF_KURTOSIS (FIELDS_OF_SKEW | FIELD_SUM(OF_XXXX))
#define FIELDS_OF_WEIGHTED_MEAN (FIELDS_OF_MEAN | FIELD_WEIGHTS | FIELD_W)
#define FIELDS_OF_WEIGHTED_VAR (FIELDS_OF_VAR | FIELD_WEIGHTS | FIELD_W)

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
    FORMULA_PART_OF_PRODUCT,          /* of complex numbers and 64-bit integers */
    FORMULA_PART_OF_CONJUGATE,
    FORMULA_COVARIANCE,
    FORMULA_SEM,
    FORMULA_KURTOSIS, /* Fisher's, which is Pearson's less 3 */
    FORMULA_UNBIASED_KURTOSIS,
    FORMULA_PEARSON,
    FORMULA_UNBIASED_PEARSON,
    /* The next formulas get big numbers with room for the square of a moment. */
    FORMULA_CORRELATION,
    FORMULA_SKEW,
    FORMULA_UNBIASED_SKEW,
    FORMULA_OUT_OF_RANGE, /* whether an earlier result of the cell is a time that does not fit */
    FORMULA_QUANTILE,     /* only the loops of kernels/select give it */
    FORMULAS
};

#define SQUARES_MOMENTS(formula)                                                                   \
    ((formula) >= FORMULA_CORRELATION && (formula) < FORMULA_OUT_OF_RANGE)

/* ---- The table ---- */

/* The dtype of a result, as NumPy chooses it. */
enum {
    DTYPE_BOOL,
    DTYPE_INDEX,      /* int64 */
    DTYPE_OF_ELEMENT, /* the elements' own */
    DTYPE_OF_SUM,     /* the same, but 64 bits for integers */
    DTYPE_FLOAT,      /* the same, but float64 for integers */
    DTYPE_REAL_FLOAT  /* as DTYPE_FLOAT, but real for complex elements and a duration for dates */
};
#define DTYPE_NAMES "bool", "index", "of_element", "of_sum", "float", "real_float"

enum {
    REAL_ONLY = 1,   /* it refuses complex elements */
    MAGNITUDES = 2,  /* x stands for |x| */
    CONJUGATES = 4,  /* x stands for its complex conjugate */
    WEIGHTED = 8,    /* its last operand is w, which is real even where x is complex */
    MOVABLE = 16,    /* the loops of kernels/scan compute it in windows */
    DDOF = 32,       /* it has one */
    DATES = 64,      /* x may be datetime64 */
    DURATIONS = 128, /* x may be timedelta64 */
    TIMES = DATES | DURATIONS,
    PLAIN = 256 /* follows from the rest of a row: the states of kernels/reduce can give it */
};
#define TRAIT_NAMES                                                                                \
    "real_only", "magnitudes", "conjugates", "weighted", "movable", "ddof", "dates", "durations",  \
        "plain"

/* Each row has a name, a FORMULA_, the fields that it needs, a DTYPE_, the power of the elements'
 * unit in the result's, and traits. */
/* clang-format off */
#define STATISTICS(ROW) \
ROW(sum,                       SUM,               FIELD_X,                         OF_SUM,     1, MOVABLE | DURATIONS) \
ROW(mean,                      MEAN,              FIELDS_OF_MEAN,                  FLOAT,      1, MOVABLE | TIMES) \
ROW(var,                       VAR,               FIELDS_OF_VAR,                   REAL_FLOAT, 2, MOVABLE | DDOF) \
ROW(std,                       STD,               FIELDS_OF_VAR,                   REAL_FLOAT, 1, MOVABLE | DDOF | TIMES) \
ROW(min,                       MIN,               FIELD_LEAST,                     OF_ELEMENT, 1, REAL_ONLY | MOVABLE | TIMES) \
ROW(max,                       MAX,               FIELD_GREATEST,                  OF_ELEMENT, 1, REAL_ONLY | MOVABLE | TIMES) \
ROW(argmin,                    ARGMIN,            FIELD_LEAST | FIELD_POSITION,    INDEX,      0, REAL_ONLY | TIMES) \
ROW(argmax,                    ARGMAX,            FIELD_GREATEST | FIELD_POSITION, INDEX,      0, REAL_ONLY | TIMES) \
ROW(count,                     COUNT,             FIELD_COUNT,                     INDEX,      0, TIMES) \
ROW(count_nonzero,             NONZERO,           FIELD_NONZERO,                   INDEX,      0, 0) \
ROW(any,                       NONZERO,           FIELD_NONZERO,                   BOOL,       0, 0) \
ROW(all,                       ALL,               FIELD_NONZERO | FIELD_COUNT,     BOOL,       0, 0) \
ROW(norm1,                     SUM,               FIELD_X,                         REAL_FLOAT, 1, REAL_ONLY | MAGNITUDES) \
ROW(norm2,                     ROOT,              FIELD_XX,                        REAL_FLOAT, 1, 0) \
ROW(norminf,                   PEAK,              FIELD_GREATEST,                  REAL_FLOAT, 1, REAL_ONLY | MAGNITUDES) \
ROW(dot,                       SUM,               FIELD_XY,                        OF_ELEMENT, 1, 0) \
ROW(vdot,                      SUM,               FIELD_XY,                        OF_ELEMENT, 1, CONJUGATES) \
ROW(covariance,                COVARIANCE,        FIELDS_OF_COVARIANCE,            REAL_FLOAT, 1, REAL_ONLY | DDOF | MOVABLE) \
ROW(correlation,               CORRELATION,       FIELDS_OF_CORRELATION,           REAL_FLOAT, 0, REAL_ONLY | MOVABLE) \
ROW(weighted_sum,              SUM,               FIELD_X,                         OF_SUM,     1, WEIGHTED | DURATIONS | MOVABLE) \
ROW(weighted_mean,             MEAN,              FIELD_W | FIELD_X,               FLOAT,      1, WEIGHTED | TIMES | MOVABLE) \
ROW(weighted_var,              VAR,               FIELD_W | FIELDS_OF_VAR,         REAL_FLOAT, 2, WEIGHTED | DDOF | MOVABLE) \
ROW(weighted_std,              STD,               FIELD_W | FIELDS_OF_VAR,         REAL_FLOAT, 1, WEIGHTED | DDOF | TIMES | MOVABLE) \
ROW(weighted_covariance,       COVARIANCE,        FIELD_W | FIELDS_OF_COVARIANCE,  REAL_FLOAT, 1, WEIGHTED | REAL_ONLY | DDOF) \
ROW(weighted_correlation,      CORRELATION,       FIELD_W | FIELDS_OF_CORRELATION, REAL_FLOAT, 0, WEIGHTED | REAL_ONLY) \
ROW(sum_of_weights,            SUM,               FIELD_W,                         REAL_FLOAT, 0, WEIGHTED | TIMES) \
ROW(weightless,                IS_ZERO,           FIELD_W,                         BOOL,       0, WEIGHTED | TIMES) \
ROW(sem,                       SEM,               FIELDS_OF_VAR,                   REAL_FLOAT, 1, DDOF | TIMES | MOVABLE) \
ROW(skew,                      SKEW,              FIELDS_OF_SKEW,                  REAL_FLOAT, 0, REAL_ONLY | MOVABLE) \
ROW(unbiased_skew,             UNBIASED_SKEW,     FIELDS_OF_SKEW,                  REAL_FLOAT, 0, REAL_ONLY | MOVABLE) \
ROW(kurtosis,                  KURTOSIS,          FIELDS_OF_KURTOSIS,              REAL_FLOAT, 0, REAL_ONLY | MOVABLE) \
ROW(unbiased_kurtosis,         UNBIASED_KURTOSIS, FIELDS_OF_KURTOSIS,              REAL_FLOAT, 0, REAL_ONLY | MOVABLE) \
ROW(pearson_kurtosis,          PEARSON,           FIELDS_OF_KURTOSIS,              REAL_FLOAT, 0, REAL_ONLY | MOVABLE) \
ROW(unbiased_pearson_kurtosis, UNBIASED_PEARSON,  FIELDS_OF_KURTOSIS,              REAL_FLOAT, 0, REAL_ONLY | MOVABLE) \
ROW(quantile,                  QUANTILE,          FIELD_RANKS,                     FLOAT,      1, REAL_ONLY | MOVABLE | TIMES) \
ROW(element_at_quantile,       QUANTILE,          FIELD_RANKS,                     OF_ELEMENT, 1, REAL_ONLY | TIMES)
/* clang-format on */

#endif
