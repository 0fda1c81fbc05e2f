#include "plan/grouped/problem.h"

#include "kernels/grouped/tuning.h"

int clr_grouped_element(int type) {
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

static void make_dimensions(const clr_grouped_problem *problem, bool reduced, clr_dimensions *to) {
    const clr_request *request = problem->grouping.request;
    to->count = 0;
    clr_append_dimension(to, &(clr_dimension){.extent = 1});
    for (int axis = request->axis_count - 1; axis >= 0; axis--) {
        if ((request->reduced_axes >> axis & 1) != reduced) continue;
        clr_dimension next = {.extent = request->shape[axis]};
        for (int k = 0; k < CLR_OPERANDS; k++)
            if (problem->arrays[k].strides_bytes)
                next.stride[k] = problem->arrays[k].strides_bytes[axis];
        clr_append_dimension(to, &next);
    }
}

void clr_make_grouped_problem(const clr_grouping *grouping, clr_grouped_problem *problem) {
    problem->grouping = *grouping;
    for (int k = 0; k < CLR_ARRAYS; k++) problem->arrays[k] = grouping->request->arrays[k];
    problem->arrays[CLR_LABELS] = grouping->labels;
    make_dimensions(problem, true, &problem->rows);
    make_dimensions(problem, false, &problem->columns);
    const i64 rows = problem->rows.items, columns = problem->columns.items;
    problem->rows_inner =
        (columns < FEW_COLUMNS && rows >= columns) ||
        (rows > 1 && clr_pitch(problem->rows.at) <= clr_pitch(problem->columns.at));

    const bool carries = rows > CARRY_ROWS || grouping->outputs[0].formula == FORMULA_CELL;
    make_widest_form(&problem->form, clr_grouped_element(grouping->request->convert.type),
                     grouping->fields, carries ? SPARE_LIMBS : 0);
}
