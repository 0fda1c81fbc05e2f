#include "plan/select/problem.h"

#include <string.h>

#include "plan/pretend.h"

enum { LEAST_DIGIT_BITS = 4, MOST_DIGIT_BITS = 16 };

/* Outermost first, in the order of the results. */
static int list_kept_axes(const clr_request *request, int *axes) {
    const bool in_c_order = request->results_in_c_order || request->quantiles.reading;
    return clr_list_axes(request, false, !in_c_order, axes);
}

clr_status clr_shape_quantiles(const clr_request *request, clr_result_form *form,
                               clr_error *error) {
    const clr_quantiles *quantiles = &request->quantiles;
    const int group_axis = request->axis_count;
    if (form->items > CLR_MOST_RESULT_ITEMS / greater(quantiles->count, 1))
        return clr_fail(error, CLR_NO_MEMORY, "the result is too large for any memory");
    form->items *= quantiles->count;
    if (quantiles->reading) form->count = 0;

    int order[CLR_RESULT_AXES], count = 0;
    for (int k = 0; k < quantiles->axis_count; k++) {
        form->shape[form->axis_count] = quantiles->shape[k];
        order[count++] = form->axis_count++;
    }
    form->groups_first = request->axis_count == 0 || !clr_is_reduced(request, group_axis - 1) ||
                         clr_is_reduced(request, 0);
    count += clr_list_axes(request, true, false, order + count);
    if (form->groups_first) order[count++] = group_axis;
    count += list_kept_axes(request, order + count);
    if (!form->groups_first) order[count] = group_axis;
    clr_order_results(form, order);
    return CLR_OK;
}

static int type_for_keys(clr_dtype dtype) { return dtype.time.kind ? TYPE_TIME : dtype.type; }

ranking clr_ranking_of(const clr_request *request, clr_dtype result) {
    return (ranking){request->quantiles.method, request->quantiles.count,
                     type_for_keys(request->arrays[CLR_X].dtype), type_for_keys(result),
                     .skip_nan = request->skip_nan};
}

static void lay_out(const clr_selection *selection, const i64 *shape, const int *axes, int count,
                    clr_dimensions *dimensions) {
    dimensions->count = 0;
    clr_append_dimension(dimensions, &(clr_dimension){.extent = 1});
    for (int k = count - 1; k >= 0; k--) {
        const clr_dimension next = clr_dimension_of(selection->arrays, CLR_ARRAYS, shape, axes[k]);
        clr_append_dimension(dimensions, &next);
    }
}

void clr_make_selection(const clr_request *request, const clr_result_form *form,
                        const clr_array *results, clr_selection *selection) {
    clr_selection *s = selection;
    s->wanted = clr_ranking_of(request, form->dtypes[0]);
    s->fractions = request->quantiles.fractions;
    memcpy(s->arrays, request->arrays, sizeof s->arrays);
    memcpy(s->mask_keeps, request->mask_keeps, sizeof s->mask_keeps);
    s->arrays[CLR_ROW_LABELS] = request->groups.labels;
    s->offsets = request->groups.offsets;
    s->groups = form->shape[request->axis_count];
    s->are_keys = s->has_marks = false;

    int axes[CLR_MAX_AXES];
    lay_out(s, request->shape, axes, list_kept_axes(request, axes), &s->columns);
    const int reduced = clr_list_axes(request, true, !s->offsets.strides_bytes, axes);
    lay_out(s, request->shape, axes, reduced, &s->rows);
    for (int k = 0; k < CLR_ARRAYS; k++) s->rows.seams[k] = s->arrays[k].seams;
    s->columns_are_inner = clr_pitch(s->columns.at) < clr_pitch(s->rows.at);

    const i64 bytes = TYPE_BYTES(s->wanted.result_type);
    s->results = results ? results->at : (clr_location){0};
    s->results_bytes = form->items * bytes;
    s->q_step_bytes = s->columns.items * s->groups * bytes;
    s->group_step_bytes = form->groups_first ? s->columns.items * bytes : bytes;
    s->column_step_bytes = form->groups_first ? bytes : s->groups * bytes;
}

i64 clr_select_room(i64 budget_bytes) {
    return clr_pretence.tile_items > 0 ? lesser(budget_bytes, 256 * clr_pretence.tile_items)
                                       : budget_bytes;
}

static i64 bytes_of_slice(const ranking *wanted, int bits) {
    const i64 words =
        search_words(wanted->count) + count_words(wanted->count, (key_digit){1, bits});
    return words * (i64)sizeof(i64);
}

/* Longer digits take fewer readings, until the bins cost more than the rows. Another round would
 * read the rows of a column again, which shorter digits may spare. */
clr_rounds clr_plan_rounds(const ranking *wanted, i64 columns, i64 groups, i64 rows, int most_bits,
                           i64 budget_bytes) {
    const i64 room = clr_select_room(budget_bytes);
    const int width = 8 * TYPE_BYTES(wanted->type);
    int bits = (int)lesser(most_bits, width);
    while (bits > LEAST_DIGIT_BITS &&
           (wanted->count << bits > rows || bytes_of_slice(wanted, bits) > room / groups))
        bits--;
    bits = (int)divide_up(width, divide_up(width, bits)); /* for as many readings */
    const i64 slices = greater(room / bytes_of_slice(wanted, bits), 1);
    return (clr_rounds){bits, lesser(greater(slices / groups, 1), columns), lesser(slices, groups)};
}

bool clr_is_sound_reading(const clr_reading *reading, const ranking *wanted) {
    const key_digit digit = reading->digit;
    return digit.bits >= 1 && digit.bits <= MOST_DIGIT_BITS && digit.known_bits >= 0 &&
           digit.known_bits <= 8 * TYPE_BYTES(wanted->type) - digit.bits &&
           reading->slices * reading->count_words < UINT32_MAX &&
           reading->search_words == search_words(wanted->count) &&
           reading->count_words == count_words(wanted->count, digit);
}
