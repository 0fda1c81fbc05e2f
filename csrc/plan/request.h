/* What a caller asks of the core, and what it hears back. */
#ifndef CLR_PLAN_REQUEST_H
#define CLR_PLAN_REQUEST_H

#include "device/device.h"
#include "exact/exact.h"

enum { CLR_MAX_AXES = 64, CLR_NO_TYPE = -1 };

typedef struct {
    int type; /* a TYPE_; of each component, if complex */
    bool is_complex;
    bool swapped; /* in the other byte order */
} clr_dtype;

INLINE i64 clr_dtype_bytes(clr_dtype dtype) { return TYPE_BYTES(dtype.type) << dtype.is_complex; }

/* Memory on the host, or on a device if there is a `buffer`. */
typedef struct {
    dev_buffer *buffer;
    i64 offset_bytes; /* into the buffer; else an address */
} clr_location;

INLINE u8 *clr_host_address(i64 offset_bytes) {
    return (u8 *)(uintptr_t)offset_bytes; /* NOLINT(performance-no-int-to-ptr) */
}

/* An array whose shape the request gives. */
typedef struct {
    clr_location at;
    const i64 *strides_bytes;
    clr_dtype dtype;
} clr_array;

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

enum { CLR_X, CLR_Y, CLR_MASK, CLR_SECOND_MASK, CLR_ARRAYS };

typedef struct clr_reduction clr_reduction;

typedef struct {
    const clr_reduction *reduction;
    bool skip_nan;
    int axis_count;
    const i64 *shape;
    u64 reduced_axes; /* a bit for each */

    /* Those not given have no strides. All lie on the host, or all in one context. */
    clr_array arrays[CLR_ARRAYS];
    bool mask_keeps[2]; /* the value, in each mask, of the elements that count */

    clr_dtype convert;   /* what the elements become first, or CLR_NO_TYPE */
    clr_dtype result;    /* or CLR_NO_TYPE for NumPy's default */
    const void *initial; /* one element, or null */
    clr_dtype initial_dtype;
    double ddof;
    const clr_sink *sink;
    bool results_in_c_order; /* as for a sink; else they follow the order of x in memory */

    int vector;         /* 1, 0, or -1 to leave it open */
    const char *device; /* or null */
    clr_settings settings;
    bool timed;
    clr_watcher watcher;
} clr_request;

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
