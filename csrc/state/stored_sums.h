/* Stored sums hold the exact states of many outputs compactly, so that the states can be merged,
 * rounded and saved later.
 *
 * Each state is written once, and is only read from then on, by any number of threads.
 * The functions that take `first` and `end` work on that range of outputs, so that a caller can be
 * interrupted between ranges. All but saving and loading can do several ranges at once. */
#ifndef CLR_STATE_STORED_SUMS_H
#define CLR_STATE_STORED_SUMS_H

#include <stddef.h>

#include "base/error.h"
#include "state/exact.h"

typedef struct {
    int64_t outputs;
    int type;       /* of the elements' components */
    int components; /* states per output: 2 for complex elements */
    bool squares;   /* whether the states have them */
} clr_stored_sums_form;

typedef struct clr_stored_sums clr_stored_sums;

/* States without elements; NULL if out of memory. */
clr_stored_sums *clr_stored_sums_create(clr_stored_sums_form form);
void clr_stored_sums_free(clr_stored_sums *stored);

const clr_stored_sums_form *clr_stored_sums_form_of(const clr_stored_sums *stored);

/* The memory that the states take. */
int64_t clr_stored_sums_bytes(const clr_stored_sums *stored);

/* Writes a state, as the `take` of a clr_sink whose context is the stored sums. */
bool clr_stored_sums_put(void *stored, int64_t index, const clr_exact *state);

int64_t clr_stored_sums_count(const clr_stored_sums *stored, int64_t index);

/* With specials, the sum and the squares read as zero. */
void clr_stored_sums_get(const clr_stored_sums *stored, int64_t index, clr_exact *state);

/* Writes the merged states of `a` and `b`. All three have one form. CLR_BAD_VALUE if a count would
 * overflow. */
clr_status clr_stored_sums_merge(clr_stored_sums *merged, const clr_stored_sums *a,
                                 const clr_stored_sums *b, int64_t first, int64_t end,
                                 clr_error *error);

/* ---- Adding frames (stored_sums_frames.h) ---- */

/* A row is dense, with an item for each output. */
typedef struct {
    const uint8_t *start;
    int64_t step_bytes; /* to the next row */
} clr_rows;

typedef struct {
    int64_t count;     /* at least 1 */
    clr_rows elements; /* of the form's type, at any alignment */
    bool swapped;
    bool skip_nan;
    clr_rows masks[2]; /* of bools; those not given come last, and start at NULL */
    bool mask_keeps[2];
    /* Each output's least and greatest real element before and after; NULL if it is not kept. */
    const uint8_t *earlier_extremes[2];
    uint8_t *extremes[2];
} clr_frames;

/* Writes the states of `earlier` with the frames added, over whatever `stored` held, so memory that
 * nobody reads any more can serve again. Both have one form. Fails as a merge does. */
clr_status clr_stored_sums_add(clr_stored_sums *stored, const clr_stored_sums *earlier,
                               const clr_frames *frames, int64_t first, int64_t end,
                               clr_error *error);

/* ---- Rounding (stored_sums_finish.c), in the standard floating-point mode ---- */

typedef struct {
    int result; /* a FORMULA_ that needs only the count, the sum and the squares */
    int type;   /* of the values */
    double ddof;
    bool skip_nan;
    void *values;     /* one per output, or per component for a sum or a mean */
    unsigned notes;   /* gains the bits 1 << NOTE_ that apply */
    int64_t unproven; /* gains the number of values that took big numbers */
} clr_stored_sums_results;

void clr_stored_sums_finish(const clr_stored_sums *stored, int64_t first, int64_t end,
                            clr_stored_sums_results *results);

/* ---- The saved form (stored_sums_format.c), which docs/stored-states.md specifies ---- */

/* The bytes that one saved state takes at least and at most. */
enum { CLR_SAVED_MIN_BYTES = 3, CLR_SAVED_MAX_BYTES = 32 + 8 * CLR_BIG_DIGITS };

/* Starts as zeros. The caller frees `bytes`. */
typedef struct {
    uint8_t *bytes;
    size_t used_bytes;
    size_t capacity_bytes;
} clr_stored_sums_writer;

/* Infinities of both signs are saved as a NaN, which is their sum. So the 2-norm of {inf, -inf} is
 * inf before saving and NaN after loading: add magnitudes, if states for a norm may be saved. */
clr_status clr_stored_sums_save(const clr_stored_sums *stored, int64_t first, int64_t end,
                                clr_stored_sums_writer *writer, clr_error *error);

typedef struct {
    const uint8_t *next;
    const uint8_t *end;
} clr_stored_sums_reader;

/* CLR_BAD_VALUE unless the bytes are what clr_stored_sums_save() writes for states that lie within
 * the range of the form's type. No merge of such states is too wide for a clr_big. */
clr_status clr_stored_sums_load(clr_stored_sums *stored, int64_t first, int64_t end,
                                clr_stored_sums_reader *reader, clr_error *error);

#endif
