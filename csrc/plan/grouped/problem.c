#include "plan/grouped/problem.h"

#include "kernels/grouped/tuning.h"

STATIC_ASSERT((int)CLR_MOST_RESULTS <= (int)MOST_OUTPUTS, "each result has an output");

/* ---- The form of the cells ---- */

static int kernel_element(int type) {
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
    static const int factors[CELL_SUMS][2] = {
        [OF_X] = {1, 0}, [OF_Y] = {0, 1}, [OF_XX] = {2, 0}, [OF_YY] = {0, 2}, [OF_XY] = {1, 1}};
    for (int of = 0; of < CELL_SUMS; of++) {
        int least = 0, span = 0;
        for (int k = 0; k < 2; k++) {
            least += factors[of][k] * form->least_exponent[k];
            span += factors[of][k] * form->exponent_span[k];
        }
        const int last = ((least + span) >> 4) + 2 * (TERM_PIECES(form->element, of) - 1);
        const sum_form sum = {0, least >> 4, last - (least >> 4) + 1 + form->spare_limbs};
        form->sums[of] = form->fields & FIELD_SUM(of) ? sum : (sum_form){0};
    }
    place_words(form);
}

static void set_exponents(cell_form *form, int operand, extent found) {
    const int least = exponent_of_top(0 - found.negated_least, form->element);
    form->least_exponent[operand] = least;
    form->exponent_span[operand] = exponent_of_top(found.greatest, form->element) - least;
}

static void make_widest_form(cell_form *form, int element, int fields, int spare_limbs) {
    *form = (cell_form){.element = element, .fields = fields, .spare_limbs = spare_limbs};
    extent all = {0, 0};
    extend(&all, 1, element);
    extend(&all, INFINITY_BITS(element) - 1, element);
    for (int k = 0; k < 2 && TYPE_IS_FLOAT(element); k++) set_exponents(form, k, all);
    make_limbs(form);
}

bool clr_restore_form(cell_form *form, int element, int fields, const sum_form sums[CELL_SUMS]) {
    make_widest_form(form, element, fields, SPARE_LIMBS);
    for (int of = 0; of < CELL_SUMS; of++) {
        const sum_form widest = form->sums[of], own = sums[of];
        if (own.limbs < 0 || own.first < widest.first ||
            (i64)own.first + own.limbs > widest.first + widest.limbs)
            return false;
        form->sums[of] = own;
    }
    place_words(form);
    return true;
}

bool clr_can_narrow(const clr_grouped_problem *problem) {
    return TYPE_IS_FLOAT(problem->form.element) && problem->form.fields & FIELDS_OF_SUMS;
}

void clr_narrow_cells(cell_form *form, const extent found[2]) {
    for (int k = 0; k < 2; k++) {
        extent e = found[k];
        if (e.greatest == 0) /* there are only zeros, which are as well off beside ones */
            extend(&e, convert_bits(1, TYPE_U8, form->element), form->element);
        set_exponents(form, k, e);
    }
    make_limbs(form);
}

i64 clr_output_bytes(const cell_form *form, const output_form *output) {
    return output->formula == FORMULA_CELL ? (i64)form->words * 8 : TYPE_BYTES(output->type);
}

void clr_output_whole_cells(clr_grouped_problem *problem) {
    problem->output_count = 1;
    problem->outputs[0] = (output_form){.formula = FORMULA_CELL, .type = TYPE_U64};
    clr_lay_out_cells(problem, problem->form.fields | FIELD_COUNT);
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
}

void clr_lay_out_cells(clr_grouped_problem *problem, int fields) {
    /* Offsets and positions count the rows in C order. */
    const bool in_c_order =
        problem->request->groups.offsets.strides_bytes || fields & FIELD_POSITION;
    make_dimensions(problem, true, !in_c_order, &problem->rows);
    make_dimensions(problem, false, true, &problem->columns);
    const i64 rows = problem->rows.items, columns = problem->columns.items;
    problem->rows_inner =
        (columns < FEW_COLUMNS && rows >= columns) ||
        (rows > 1 && clr_pitch(problem->rows.at) <= clr_pitch(problem->columns.at));

    const bool carries = rows > CARRY_ROWS || problem->outputs[0].formula == FORMULA_CELL;
    make_widest_form(&problem->form, kernel_element(problem->via_type), fields,
                     carries ? SPARE_LIMBS : 0);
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

/* The loops take real numbers, so x becomes one component. The other becomes y where the result
 * depends on it, since the loops leave out a pair if either number is NaN. Weights take the place
 * of y, and then the complex x itself is a mask that leaves out its NaNs. Returns the fields. */
static int take_complex_apart(const clr_request *request, clr_array *arrays, int fields) {
    const clr_array whole = arrays[CLR_X];
    const bool imaginary = request->part == CLR_IMAGINARY_PART;
    arrays[CLR_X] = clr_component_of(whole, imaginary);
    if (arrays[CLR_Y].strides_bytes) {
        const int free_mask = arrays[CLR_MASK].strides_bytes != NULL;
        if (request->skip_nan) arrays[CLR_MASK + free_mask] = whole;
        return fields;
    }
    if (request->part == CLR_BOTH_PARTS || request->skip_nan)
        arrays[CLR_Y] = clr_component_of(whole, !imaginary);
    if (request->part != CLR_BOTH_PARTS) return fields;
    return fields | (fields & FIELD_X ? FIELD_Y : 0) | (fields & FIELD_XX ? FIELD_YY : 0);
}

/* Floats that a conversion would only widen are added as they are, in narrower cells. */
static int element_type(const clr_request *request) {
    const int own = request->arrays[CLR_X].dtype.type, type = clr_element_dtype(request).type;
    const clr_array *y = &request->arrays[CLR_Y];
    const bool widens =
        TYPE_IS_FLOAT(own) && TYPE_IS_FLOAT(type) && TYPE_BYTES(own) < TYPE_BYTES(type);
    return widens && (!y->strides_bytes || y->dtype.type == own) ? own : type;
}

static void make_outputs(const clr_request *request, const clr_result_form *form,
                         clr_grouped_problem *problem) {
    const bool imaginary = request->part == CLR_IMAGINARY_PART;
    problem->output_count = form->count;
    for (int k = 0; k < form->count; k++)
        problem->outputs[k] = (output_form){.formula = request->statistics[k]->formula,
                                            .of = clr_sum_of(request->statistics[k]),
                                            .type = form->dtypes[k].type};
    output_form *first = problem->outputs;
    /* The imaginary parts of real elements add up to a sum that the cells lack. Only the exact tier
     * reads that as zero, and it takes every output that has an initial value. */
    const bool is_zero = imaginary && !request->arrays[CLR_X].dtype.is_complex;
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
    problem->via_type = element_type(request);
    problem->groups = form->shape[request->axis_count];
    problem->groups_first = form->groups_first;
    problem->results_buffer = NULL;
    make_outputs(request, form, problem);

    /* The count tells an extreme from an empty cell. Without labels most calls ask for it anyway,
     * and giving it to all of them lets a device build one program. */
    int fields = clr_fields_of(request);
    if (fields & FIELDS_OF_KEYS || request->domain == CLR_OVER_AXES) fields |= FIELD_COUNT;
    if (arrays[CLR_X].dtype.is_complex) fields = take_complex_apart(request, arrays, fields);
    clr_lay_out_cells(problem, fields | (arrays[CLR_Y].strides_bytes ? FIELD_PAIRS : 0));
}
