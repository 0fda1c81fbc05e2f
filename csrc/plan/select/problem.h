/* A request for quantiles as slices to select from. Pure.
 *
 * Reduced positions are rows, and kept ones columns. A slice is the rows of one group in one
 * column; without groups, all rows make one. Slices are numbered by column, and within that by
 * group. */
#ifndef CLR_PLAN_SELECT_PROBLEM_H
#define CLR_PLAN_SELECT_PROBLEM_H

#include "kernels/select/search.h"
#include "kernels/select/tuning.h"
#include "plan/layout.h"
#include "plan/results.h"

/* Among a selection's arrays, any labels take the place of y. */
enum { CLR_ROW_LABELS = CLR_Y };

typedef struct {
    i64 first, count;
} clr_range;

INLINE i64 clr_end_of(clr_range span) { return span.first + span.count; }

/* At most so many from `first` on, of those before `end`. */
INLINE clr_range clr_range_from(i64 first, i64 most, i64 end) {
    return (clr_range){first, lesser(most, end - first)};
}

/* One reading of the searches of some slices: see kernels/select/search.h. */
typedef struct clr_reading {
    key_digit digit;
    i64 slices;
    i64 *searches, *counts;
    i64 search_words, count_words; /* of each slice */
} clr_reading;

typedef struct {
    ranking wanted;
    const fraction *fractions;

    clr_array arrays[CLR_ARRAYS];
    bool mask_keeps[2];
    clr_dimensions columns, rows;
    bool columns_are_inner; /* they lie closer together than the rows */
    i64 groups;
    clr_array offsets; /* if it has strides: where the rows of each group start, and the last end */

    /* Of a selection from the host's own keys, rather than from the caller's elements */
    bool are_keys, has_marks;

    /* The results are dense. */
    clr_location results;
    i64 results_bytes, q_step_bytes, group_step_bytes, column_step_bytes;
} clr_selection;

/* Gives the results the axes of q, and their strides. */
clr_status clr_shape_quantiles(const clr_request *request, clr_result_form *form, clr_error *error);

ranking clr_ranking_of(const clr_request *request, clr_dtype result);

/* `results` has the form's strides. It is null for a reading. */
void clr_make_selection(const clr_request *request, const clr_result_form *form,
                        const clr_array *results, clr_selection *selection);

INLINE bool clr_has_array(const clr_selection *selection, int which) {
    return selection->arrays[which].strides_bytes;
}

/* Of the result for the first place of q. */
INLINE i64 clr_result_offset(const clr_selection *selection, i64 column, i64 group) {
    return selection->results.offset_bytes + column * selection->column_step_bytes +
           group * selection->group_step_bytes;
}

/* A budget of tuning.h, or a few tiles if those are pretended. */
i64 clr_select_room(i64 budget_bytes);

/* How a search of some slices is cut into rounds, whose searches and counts fit the budget. A round
 * has all groups of its columns, or else one column. */
typedef struct {
    int bits; /* of a digit */
    i64 columns, groups;
} clr_rounds;

/* For slices of about so many `rows`. */
clr_rounds clr_plan_rounds(const ranking *wanted, i64 columns, i64 groups, i64 rows, int most_bits,
                           i64 budget_bytes);

/* The digit after `digit`, of at most so many bits. It has none after the last. */
INLINE key_digit clr_next_digit(key_digit digit, int bits, int type) {
    const int known = digit.known_bits + digit.bits;
    return (key_digit){known, (int)lesser(bits, 8 * TYPE_BYTES(type) - known)};
}

/* Whether it suits what is wanted. */
bool clr_is_sound_reading(const clr_reading *reading, const ranking *wanted);

#endif
