#include "plan/grouped/problem.h"

#include "kernels/grouped/tuning.h"

STATIC_ASSERT((int)CLR_Y == OPERAND_Y && (int)CLR_Z == OPERAND_W, "a problem has its weights in z");
STATIC_ASSERT((int)CLR_MOST_RESULTS <= (int)MOST_OUTPUTS, "each result has an output");

/* ---- The form of the cells ---- */

static int kernel_type(int type) {
    if (TYPE_BYTES(type) == 8 || type == TYPE_F32) return type;
    return TYPE_BYTES(type) == 4 ? TYPE_F64 : TYPE_F32; /* which holds every value */
}

static i32 take_word(cell_form *form, int field) {
    return form->fields & field ? form->words++ : 0;
}

static void place_words(cell_form *form) {
    form->words = 1;
    form->greatest = take_word(form, FIELD_GREATEST);
    form->least = take_word(form, FIELD_LEAST);
    form->position = take_word(form, FIELD_POSITION);
    form->first_added = form->words;
    form->count = take_word(form, FIELD_COUNT);
    form->nonzero = take_word(form, FIELD_NONZERO);
    for (int of = 0; of < CELL_SUMS; of++) {
        form->sums[of].word = form->words;
        form->words += form->sums[of].limbs;
    }
}

/* For the exponents that the form has. */
static void make_limbs(cell_form *form) {
    const bool weighted = is_weighted(form->fields);
    for (int of = 0; of < CELL_SUMS; of++) {
        form->sums[of] = (sum_form){0};
        if (!(form->fields & FIELD_SUM(of))) continue;
        int least = 0, span = 0;
        for (int k = 0; k < OPERANDS; k++) {
            least += power_in(of, weighted, k) * form->least_exponent[k];
            span += power_in(of, weighted, k) * form->exponent_span[k];
        }
        const int pieces = TERM_PIECES(form->element, degree_of(of, weighted));
        const int last = ((least + span) >> 4) + 2 * (pieces - 1);
        form->sums[of] = (sum_form){0, least >> 4, last - (least >> 4) + 1 + form->spare_limbs};
    }
    place_words(form);
}

static void set_exponents(cell_form *form, int operand, extent found) {
    const int type = form->types[operand], least = exponent_of_top(0 - found.negated_least, type);
    form->least_exponent[operand] = least;
    form->exponent_span[operand] = exponent_of_top(found.greatest, type) - least;
}

static void make_widest_form(cell_form *form, const int *via_types, int fields, int spare_limbs) {
    const int first = kernel_type(via_types[OPERAND_X]);
    *form = (cell_form){.element = first, .fields = fields, .spare_limbs = spare_limbs};
    for (int k = 0; k < OPERANDS; k++) {
        const int type = form->types[k] =
            has_operand(fields, k) ? kernel_type(via_types[k]) : first;
        if (type != first || type == TYPE_U64 || type == TYPE_TIME) form->element = ANY_LONG;
        if (!is_surveyed(form, k)) continue;
        extent all = {0, 0};
        extend(&all, 1, type);
        extend(&all, INFINITY_BITS(type) - 1, type);
        set_exponents(form, k, all);
    }
    make_limbs(form);
}

bool clr_can_narrow(const clr_grouped_problem *problem) {
    bool has_floats = false;
    for (int k = 0; k < OPERANDS; k++) has_floats |= is_surveyed(&problem->form, k);
    return has_floats && problem->form.fields & FIELDS_OF_SUMS;
}

void clr_narrow_cells(cell_form *form, const extent found[OPERANDS]) {
    for (int k = 0; k < OPERANDS; k++) {
        if (!is_surveyed(form, k)) continue;
        extent e = found[k];
        if (e.greatest == 0) /* there are only zeros, which are as well off beside ones */
            extend(&e, convert_bits(1, TYPE_U8, form->types[k]), form->types[k]);
        set_exponents(form, k, e);
    }
    make_limbs(form);
}

/* ---- Rows and columns ---- */

static void make_dimensions(const clr_grouped_problem *problem, bool reduced, bool sorted,
                            clr_dimensions *to) {
    const clr_request *request = problem->request;
    int axes[CLR_MAX_AXES];
    to->count = 0;
    clr_append_dimension(to, &(clr_dimension){.extent = 1});
    for (int k = clr_list_axes(request, reduced, sorted, axes) - 1; k >= 0; k--) {
        const clr_dimension next =
            clr_dimension_of(problem->arrays, CLR_OPERANDS, request->shape, axes[k]);
        clr_append_dimension(to, &next);
    }
    for (int k = 0; reduced && k < CLR_OPERANDS; k++) to->seams[k] = problem->arrays[k].seams;
}

void clr_lay_out_cells(clr_grouped_problem *problem, int fields) {
    /* Offsets and positions count the rows in C order. */
    const bool in_c_order =
        problem->request->groups.offsets.strides_bytes || fields & FIELD_POSITION;
    make_dimensions(problem, true, !in_c_order, &problem->rows);
    make_dimensions(problem, false, !problem->request->sink, &problem->columns);
    const i64 rows = problem->rows.items, columns = problem->columns.items;
    problem->rows_inner =
        (columns < FEW_COLUMNS && rows >= columns) ||
        (rows > 1 && clr_pitch(problem->rows.at) <= clr_pitch(problem->columns.at));

    make_widest_form(&problem->form, problem->via_types, fields,
                     rows > CARRY_ROWS ? SPARE_LIMBS : 0);
}

/* The results lie as the elements of x do. So the groups come first, unless a reduced axis is the
 * innermost. */
void clr_order_grouped_results(const clr_request *request, clr_result_form *form) {
    const int count = request->axis_count;
    int order[CLR_RESULT_AXES + 1], *axes = order + 1;
    for (int axis = 0; axis < count; axis++) axes[axis] = axis;
    clr_sort_by_pitch(request, axes, count);
    order[0] = axes[count] = count;
    form->groups_first = __builtin_popcountll(request->reduced_axes) == count ||
                         !clr_is_reduced(request, axes[count - 1]);
    clr_order_results(form, form->groups_first ? order : axes);
}

/* ---- Operands and outputs ---- */

/* Gives the weights their own place. A complex dot product comes here only if one operand is 64-bit
 * integers, and those then serve as weights. Returns the fields. */
static int place_weights(clr_array *arrays, int fields, bool is_complex_dot) {
    if (is_complex_dot) fields = (fields & ~FIELD_XY) | FIELD_X | FIELD_WEIGHTS;
    if (!is_weighted(fields) || arrays[CLR_Z].strides_bytes) return fields;
    const bool swaps = arrays[CLR_Y].dtype.is_complex;
    arrays[CLR_Z] = arrays[swaps ? CLR_X : CLR_Y];
    arrays[CLR_X] = arrays[swaps ? CLR_Y : CLR_X];
    arrays[CLR_Y] = (clr_array){0};
    return fields;
}

/* The loops take real numbers, so x becomes one component. The other becomes y where the result
 * depends on it, as it does if the loops are to leave out the elements with a NaN in either.
 * Returns the fields. */
static int take_complex_apart(const clr_request *request, clr_array *arrays, int fields,
                              bool is_complex_dot) {
    const clr_array whole = arrays[CLR_X];
    const bool imaginary = request->part == CLR_IMAGINARY_PART;
    arrays[CLR_X] = clr_component_of(whole, imaginary);
    if (request->part == CLR_BOTH_PARTS || request->skip_nan || is_complex_dot)
        arrays[CLR_Y] = clr_component_of(whole, !imaginary);
    if (request->part != CLR_BOTH_PARTS) return fields;
    return fields | (fields & FIELD_X ? FIELD_Y : 0) | (fields & FIELD_XX ? FIELD_YY : 0);
}

/* Floats that a conversion would only widen are added as they are, in narrower cells. */
static int common_type(const clr_request *request) {
    const int own = request->arrays[CLR_X].dtype.type, type = clr_element_dtype(request).type;
    bool widens = TYPE_IS_FLOAT(own) && TYPE_IS_FLOAT(type) && TYPE_BYTES(own) < TYPE_BYTES(type);
    for (int k = 1; k < clr_operand_count(request); k++)
        widens &= request->arrays[k].dtype.type == own;
    return widens ? own : type;
}

static int type_in_loops(clr_dtype dtype) { return dtype.time.kind ? TYPE_TIME : dtype.type; }

static void choose_via_types(clr_grouped_problem *problem) {
    const bool mixes = clr_mixes_types(problem->request);
    const int common = common_type(problem->request);
    for (int k = 0; k < OPERANDS; k++) {
        const clr_dtype own = problem->arrays[k].dtype;
        const bool stays = own.time.kind || (mixes && clr_is_long_integer(own));
        problem->via_types[k] = stays ? type_in_loops(own) : mixes ? TYPE_F64 : common;
    }
    if (clr_counts_bins(problem->request)) problem->via_types[OPERAND_X] = TYPE_F32;
}

static void make_outputs(const clr_request *request, const clr_result_form *form,
                         bool is_complex_dot, clr_grouped_problem *problem) {
    const bool imaginary = request->part == CLR_IMAGINARY_PART;
    const bool x_is_complex = request->arrays[CLR_X].dtype.is_complex;
    problem->output_count = request->statistic_count;
    for (int k = 0; k < request->statistic_count; k++)
        problem->outputs[k] = (output_form){.formula = request->statistics[k]->formula,
                                            .of = clr_sum_of(request->statistics[k]),
                                            .type = type_in_loops(form->dtypes[k])};
    output_form *first = problem->outputs;
    if (is_complex_dot) {
        const bool negates =
            imaginary && x_is_complex && request->statistics[0]->traits & CONJUGATES;
        /* Otherwise the cells are a partial state's, with the sums that the plain loops made. */
        if (clr_mixes_types(request))
            first->formula = negates ? FORMULA_PART_OF_CONJUGATE : FORMULA_PART_OF_PRODUCT;
        first->of = OF_X;
        return;
    }
    /* The imaginary parts of real elements add up to a sum that the cells lack. Only the exact tier
     * reads that as zero, and it takes every output that has an initial value. */
    const bool is_zero = imaginary && !x_is_complex;
    if (is_zero) first->of = OF_Y;
    first->has_initial = request->initial || is_zero;
    if (request->initial) first->initial = clr_initial_bits(request, imaginary, first->type);
}

void clr_make_grouped_problem(const clr_request *request, const clr_result_form *form,
                              clr_grouped_problem *problem) {
    clr_array *arrays = problem->arrays;
    for (int k = 0; k < CLR_ARRAYS; k++) arrays[k] = request->arrays[k];
    arrays[CLR_LABELS] = request->groups.labels;
    problem->request = request;
    problem->groups = form->shape[request->axis_count];
    problem->groups_first = form->groups_first || request->sink;
    problem->results_buffer = NULL;

    /* The count tells an extreme from an empty cell. Without labels most calls ask for it anyway,
     * and giving it to all of them lets a device build one program. */
    int fields = clr_fields_of(request);
    if (fields & FIELDS_OF_KEYS || request->domain == CLR_OVER_AXES || request->sink)
        fields |= FIELD_COUNT;
    const bool is_complex_dot =
        fields & FIELD_XY && (form->dtypes[0].is_complex || request->part != CLR_BOTH_PARTS);
    make_outputs(request, form, is_complex_dot, problem);
    fields = place_weights(arrays, fields, is_complex_dot);
    if (arrays[CLR_X].dtype.is_complex)
        fields = take_complex_apart(request, arrays, fields, is_complex_dot);
    choose_via_types(problem);
    clr_lay_out_cells(problem, fields | (arrays[CLR_Y].strides_bytes ? FIELD_PAIRS : 0));
}
