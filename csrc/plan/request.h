/* What a caller asks of the core, and what it hears back. */
#ifndef CLR_PLAN_REQUEST_H
#define CLR_PLAN_REQUEST_H

#include "device/device.h"
#include "kernels/arith/bignum.h"
#include "kernels/stats/position.h"

enum { CLR_MAX_AXES = 64, CLR_NO_TYPE = -1 };

/* Dates and durations are int64 counts of a unit, which only Python's side reads. */
typedef struct {
    u8 kind; /* DATES or DURATIONS; 0 for numbers */
    u8 base;
    int multiple;
} clr_time;

typedef struct {
    int type; /* a TYPE_; of each component, if complex */
    bool is_complex;
    bool swapped; /* in the other byte order */
    clr_time time;
} clr_dtype;

INLINE bool clr_same_unit(clr_dtype a, clr_dtype b) {
    return a.time.kind == b.time.kind && a.time.base == b.time.base &&
           a.time.multiple == b.time.multiple;
}

/* Whether it has NaN, or NaT. */
INLINE bool clr_has_nan(clr_dtype dtype) { return TYPE_IS_FLOAT(dtype.type) || dtype.time.kind; }

/* Whether a double cannot hold all its values. */
INLINE bool clr_is_long_integer(clr_dtype dtype) {
    return dtype.type == TYPE_I64 || dtype.type == TYPE_U64;
}

INLINE i64 clr_dtype_bytes(clr_dtype dtype) { return TYPE_BYTES(dtype.type) << dtype.is_complex; }

/* Memory on the host, or on a device if there is a `buffer`. */
typedef struct {
    dev_buffer *buffer;
    i64 offset_bytes; /* into the buffer; else an address */
} clr_location;

INLINE u8 *clr_host_address(i64 offset_bytes) {
    return (u8 *)(uintptr_t)offset_bytes; /* NOLINT(performance-no-int-to-ptr) */
}

/* A column in host memory may lie in pieces. From the end of the piece before up to its own `end`,
 * the elements of each are so many bytes from where the array's stride would have them. */
typedef struct {
    i64 end, shift_bytes;
} clr_seam;

typedef struct {
    i64 count;
    clr_seam pieces[];
} clr_seams;

/* An array whose shape the request gives. */
typedef struct {
    clr_location at;
    const i64 *strides_bytes;
    clr_dtype dtype;
    const clr_seams *seams; /* or null; see clr_has_seams() */
} clr_array;

/* Null for the host. */
INLINE dev_context *clr_context_of(const clr_array *array) {
    return array->at.buffer ? dev_buffer_context(array->at.buffer) : NULL;
}

/* The real or the imaginary parts of a complex array. */
INLINE clr_array clr_component_of(clr_array array, bool imaginary) {
    array.dtype.is_complex = false;
    if (imaginary) array.at.offset_bytes += TYPE_BYTES(array.dtype.type);
    return array;
}

/* Whether every element starts at a multiple of `bytes`, which is a power of two. */
INLINE bool clr_is_aligned(const clr_array *array, int axis_count, const i64 *shape, i64 bytes) {
    i64 bits = array->at.offset_bytes;
    for (int axis = 0; axis < axis_count; axis++)
        if (shape[axis] > 1) bits |= array->strides_bytes[axis];
    return (bits & (bytes - 1)) == 0;
}

/* Called between tiles on the calling thread, at most every 50 ms, and then once more at the end.
 * Returning false stops the call with CLR_INTERRUPTED. */
typedef struct {
    bool (*poll)(void *context, i64 done_bytes, i64 total_bytes);
    void *context;
} clr_watcher;

/* From the environment, which the caller reads while no other thread can change it. */
typedef struct {
    char device[256]; /* CLREDUCE_DEVICE, or "" */
    i64 threads;      /* CLREDUCE_NUM_THREADS, else OMP_NUM_THREADS, else 0 */
    bool groups;      /* CLREDUCE_TRAVERSAL=workgroup */
} clr_settings;

/* Weights are the last of the operands x, y and z that there are. */
enum { CLR_X, CLR_Y, CLR_Z, CLR_MASK, CLR_SECOND_MASK, CLR_ARRAYS };

enum { CLR_MOST_RESULTS = 8 };

typedef struct clr_statistic clr_statistic; /* see statistics.h */

/* Which elements make each result. */
typedef enum {
    CLR_OVER_AXES, /* all of those along the reduced axes */
    CLR_BY_GROUPS, /* those of them that are in one group */
    CLR_IN_WINDOWS /* those of them around some place, and perhaps in its group */
} clr_domain;

enum { CLR_MOST_BINS = 1 << 30 };

/* A histogram's, as kernels/grouped/bins.h has them. It reduces all axes. */
typedef struct {
    int count;        /* 0 if the call is no histogram */
    int first;        /* the bin that is group 0 */
    clr_array bounds; /* count + 1, dense */
} clr_bins;

/* One of the arrays has strides. An element whose label is not among the groups is left out. */
typedef struct {
    i64 count;
    clr_array labels;  /* integers of the request's shape, the same along each kept axis */
    clr_array offsets; /* count + 1 dense, rising int64 positions, in C order */
    clr_bins bins; /* if there are any, `labels` are real values, and their bins are the labels */
    clr_location list; /* what clr_list_rows() has made of the labels, if that has a buffer */

    /* For a queued call */
    clr_location addend; /* if it has a buffer: one more term for each result, laid out as those */
    bool is_strict; /* PyTorch's rules: no element is left out, and an empty group's result is 0 */
} clr_groups;

/* A window holds the elements whose coordinates are at most so far behind and ahead of its entry's.
 * These distances are unsigned integers or the bits of doubles, as the coordinates are. */
typedef struct {
    u64 behind, ahead;
    bool opens_behind, opens_ahead; /* an element at that very distance is left out */
    bool ends_with_own;             /* there is no `ahead`: the entry's own element is the last */
} clr_distances;

/* Each line of elements has `entries` results, and the window of entry k ends at element lead + k.
 * With labels or offsets, only the elements of its own group count for that. Those and the
 * coordinates lie in host memory. Only a running sum without them can have several reduced axes. */
typedef struct {
    i64 length;    /* of a window; 0 for a running sum, and 1 where a span takes its place */
    i64 min_count; /* an entry with fewer elements is NaN */
    i64 lead, entries;
    clr_array coordinates; /* the same along each kept axis; or without strides */
    clr_distances span;
    i64 first_row;                   /* what offsets call the first element of a line */
    const struct clr_partial *carry; /* what came before the lines, in C order; or null */
    i64 first_line;                  /* the carry's column for the first of them */
} clr_windows;

enum { CLR_AXES_OF_Q = 2 };

/* For a statistic of ranks. Its results have the axes of q before all others. */
typedef struct {
    quantile_method method;
    const fraction *fractions; /* rising, in host memory; null for any other statistic */
    i64 count;
    int axis_count;
    i64 shape[CLR_AXES_OF_Q]; /* 1 beyond its axes */

    /* In place of results, the call is to be one reading of a search that the caller keeps. */
    const struct clr_reading *reading;
} clr_quantiles;

/* The grouped loops compute a complex result one part at a time. */
typedef enum { CLR_BOTH_PARTS, CLR_REAL_PART, CLR_IMAGINARY_PART } clr_part_of_complex;

typedef struct {
    /* Each statistic gives one result. */
    const clr_statistic *statistics[CLR_MOST_RESULTS];
    int statistic_count;
    bool skip_nan;
    double ddof;
    clr_quantiles quantiles;
    const void *initial; /* one more element for the first statistic, or null */
    clr_dtype initial_dtype;
    clr_part_of_complex part;

    /* The operands. Those not given have no strides. All lie on the host, or all in one context. */
    int axis_count;
    const i64 *shape;
    clr_array arrays[CLR_ARRAYS];
    bool mask_keeps[2]; /* the value, in each mask, of the elements that count */
    clr_dtype convert;  /* what the elements become first, or CLR_NO_TYPE */
    bool promotes;      /* that is only the operands' common dtype, so it must not round any */

    clr_domain domain;
    u64 reduced_axes; /* a bit for each */
    clr_groups groups;
    clr_windows windows;

    clr_dtype result;        /* the type to round to, or CLR_NO_TYPE for NumPy's choice */
    struct clr_sink *sink;   /* takes the fields in place of results; or null */
    bool in_cells;           /* the grouped loops are to run, even if the plain ones could */
    bool results_in_c_order; /* as for a sink; else they follow the order of x in memory */

    /* With one, the call is only queued. Operands and result lie on the device, which decides by
     * itself what the exact tier redoes. Nobody reads the notes, not even NOTE_ODD_MODE. */
    dev_lender *lender;

    int vector;         /* 1, 0, or -1 to leave it open */
    const char *device; /* or null */
    clr_settings settings;
    bool timed;
    clr_watcher watcher;
} clr_request;

INLINE bool clr_is_reduced(const clr_request *request, int axis) {
    return request->reduced_axes >> axis & 1;
}

INLINE int clr_operand_count(const clr_request *request) {
    return request->arrays[CLR_Z].strides_bytes ? 3 : request->arrays[CLR_Y].strides_bytes ? 2 : 1;
}

/* Such a request is the host's reduction of one real column along its first axis. */
INLINE bool clr_has_seams(const clr_request *request) {
    bool has_seams = request->groups.labels.seams;
    for (int k = 0; k < CLR_ARRAYS; k++) has_seams |= request->arrays[k].seams != NULL;
    return has_seams;
}

/* Of the operands, as progress counts them. A broadcast array can have more than fit an i64. */
INLINE i64 clr_input_bytes(const clr_request *request) {
    i64 bytes = 0;
    for (int k = 0; k < clr_operand_count(request); k++)
        bytes += clr_dtype_bytes(request->arrays[k].dtype);
    for (int axis = 0; axis < request->axis_count; axis++)
        if (__builtin_mul_overflow(bytes, request->shape[axis], &bytes)) return INT64_MAX / 2;
    return lesser(bytes, INT64_MAX / 2);
}

/* The elements behind each result, masked ones included. */
INLINE i64 clr_slice_items(const clr_request *request) {
    i64 items = 1;
    for (int axis = 0; axis < request->axis_count; axis++)
        if (clr_is_reduced(request, axis)) items *= request->shape[axis];
    return items;
}

INLINE bool clr_has_groups(const clr_request *request) {
    return request->groups.labels.strides_bytes || request->groups.offsets.strides_bytes;
}

/* Whether the host has to list the bounds of a scan's windows: see run/scan/lineup/lineup.h. */
INLINE bool clr_lists_bounds(const clr_request *request) {
    return clr_has_groups(request) || request->windows.coordinates.strides_bytes ||
           request->windows.lead < 0;
}

/* The axis that windows move along, once the request has only one. */
INLINE int clr_scan_axis(const clr_request *request) {
    return __builtin_ctzll(request->reduced_axes);
}

typedef struct {
    unsigned notes;           /* bits 1 << NOTE_ */
    const dev_device *device; /* null for the host */
    char kernel[48];
    int vector_width;
    double kernel_seconds;
    i64 bytes_copied; /* between the host and the device, either way */
    const char *reason;
    int threads; /* of the host, that reduced or gathered */
    bool exact;  /* the first pass was the exact tier's */
    i64 redone;  /* outputs that the exact tier computed again */
} clr_report;

/* As profile() names it. */
INLINE const char *clr_path_of(const clr_report *report) {
    return report->exact ? "exact" : report->notes >> NOTE_SHORT_CUT & 1 ? "short cut" : "fast";
}

#endif
