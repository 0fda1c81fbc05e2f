#include "plan/recipe.h"

#include <string.h>

#include "kernels/base/copy.h"

enum { NO_STATE = -1 };

/* The states that keep some fields. */
typedef struct {
    int fields; /* beside the count, which all have */
    int fast, exact;
    int wrapping; /* for a sum that is an integer */
} state_row;

/* A request takes the first row that has its fields. */
static const state_row states[] = {
    {FIELD_NONZERO, STATE_TALLY, NO_STATE, NO_STATE},
    {FIELD_X, STATE_SUM, STATE_EXACT_SUM, STATE_WRAP_SUM},
    {FIELD_XY, STATE_DOT, STATE_EXACT_DOT, STATE_WRAP_DOT},
    {FIELD_X | FIELD_WEIGHTS, STATE_DOT, STATE_EXACT_DOT, NO_STATE},
    {FIELD_XX, STATE_DOT, STATE_EXACT_DOT, NO_STATE},
    {FIELD_LEAST | FIELD_GREATEST, STATE_RANGE, NO_STATE, NO_STATE},
    {FIELDS_OF_KEYS, STATE_ARG, NO_STATE, NO_STATE},
    {FIELD_X | FIELD_XX | FIELD_LEAST | FIELD_GREATEST, STATE_MOMENTS, STATE_EXACT_MOMENTS,
     NO_STATE},
};

static const state_row *states_for(const clr_request *request) {
    const int fields = clr_fields_of(request) & ~FIELD_COUNT;
    for (size_t k = 0; k < sizeof states / sizeof *states; k++)
        if (!(fields & ~states[k].fields)) return &states[k];
    return NULL;
}

bool clr_has_plain_state(const clr_request *request) {
    if (request->arrays[CLR_X].dtype.time.kind || clr_mixes_types(request)) return false;
    for (int k = 0; k < request->statistic_count; k++)
        if (request->statistics[k]->formula >= PLAIN_FORMULAS) return false;
    const state_row *row = states_for(request);
    /* Only this state delivers several results, and then always the count. */
    if (request->statistic_count > 1)
        return row && row->fast == STATE_MOMENTS &&
               request->statistics[0]->formula == FORMULA_COUNT;
    if (!(request->statistics[0]->traits & WEIGHTED)) return row != NULL;
    /* A weighted sum is a dot product, unless it asks for more than those offer. */
    const clr_dtype element = clr_element_dtype(request);
    return row && TYPE_IS_FLOAT(element.type) && !element.is_complex && !request->skip_nan &&
           !request->initial;
}

/* Whether it needs to know of an element only whether that is zero. */
static bool only_counts(const clr_request *request) {
    return !(clr_fields_of(request) & ~(FIELD_COUNT | FIELD_NONZERO));
}

static clr_status choose_result_types(const clr_request *request, clr_recipe *recipe,
                                      clr_error *error) {
    clr_dtype dtypes[CLR_MOST_RESULTS];
    CLR_TRY(clr_result_dtypes(request, dtypes, error));
    memset(recipe->terms.result_type, CLR_NO_TYPE, sizeof recipe->terms.result_type);
    for (int k = 0; k < request->statistic_count && !request->sink; k++) {
        recipe->formulas[k] = (u8)request->statistics[k]->formula;
        recipe->terms.result_type[recipe->formulas[k]] = (i8)dtypes[k].type;
        recipe->complex_results = dtypes[k].is_complex;
    }
    return CLR_OK;
}

/* A conversion that changes no value need not be made. */
static bool conversion_is_idle(const clr_request *request) {
    const clr_dtype x = request->arrays[CLR_X].dtype, to = request->convert;
    const clr_array *y = &request->arrays[CLR_Y];
    if (y->strides_bytes && (y->dtype.type != x.type || y->dtype.is_complex != x.is_complex))
        return false;
    return x.is_complex == to.is_complex && TYPE_IS_FLOAT(x.type) == TYPE_IS_FLOAT(to.type) &&
           clr_type_holds(to.type, x.type);
}

static void take_complex_apart(const clr_request *request, clr_recipe *recipe) {
    const clr_statistic *statistic = request->statistics[0];
    recipe->hides_complex_nan = request->skip_nan;
    if (only_counts(request)) {
        recipe->x_action = COPY_NONZERO;
    } else if (clr_takes_y(statistic)) {
        recipe->components = CLR_COMPONENTS_CROSSED;
        recipe->terms.conjugates = (statistic->traits & CONJUGATES) != 0;
        recipe->y_action = recipe->terms.conjugates ? COPY_CONJUGATE_FACTOR : COPY_FACTOR;
    } else if (recipe->terms.squares) {
        recipe->components = CLR_COMPONENTS_REDUCED;
    } else {
        recipe->components = CLR_COMPONENTS_KEPT;
        recipe->terms.components = 2;
        if (statistic->fields & FIELD_XX) recipe->states_to_result = 2;
    }
}

/* Whether any or all bytes are true is whether the greatest or the least is, and a range has
 * narrower lanes than a count. */
static void seek_extreme_truth(clr_recipe *recipe) {
    i8 *types = recipe->terms.result_type;
    const bool all = types[FORMULA_ALL] >= 0;
    types[FORMULA_ALL] = types[FORMULA_NONZERO] = CLR_NO_TYPE;
    recipe->formulas[0] = all ? FORMULA_MIN : FORMULA_MAX;
    types[recipe->formulas[0]] = TYPE_BOOL;
    recipe->terms.has_initial = true;
    recipe->terms.initial[0] = all;
    recipe->first = clr_kernel_set_for(STATE_RANGE, TYPE_U8, false);
}

/* Whether the first elements of a row can decide its result. */
static bool may_settle(const clr_request *request, const clr_recipe *recipe) {
    const clr_statistic *statistic = request->statistics[0];
    if (statistic->dtype_rule == DTYPE_BOOL || recipe->indexed) return true;
    if (recipe->elements.type != TYPE_BOOL) return false;
    if (clr_takes_y(statistic)) return recipe->terms.result_type[FORMULA_SUM] == TYPE_BOOL;
    return statistic->formula == FORMULA_MIN || statistic->formula == FORMULA_MAX;
}

static void choose_kernels(const clr_request *request, clr_recipe *recipe) {
    const state_row *row = states_for(request);
    const int type = recipe->elements.type;
    const i8 *types = recipe->terms.result_type;
    recipe->truths = only_counts(request) && !(recipe->terms.skip_nan && TYPE_IS_FLOAT(type));
    if (recipe->truths) {
        recipe->first = clr_kernel_set_for(STATE_TALLY, TYPE_U8, false);
        if (types[FORMULA_ALL] == TYPE_BOOL || types[FORMULA_NONZERO] == TYPE_BOOL)
            seek_extreme_truth(recipe);
        return;
    }
    const int sum_type = types[FORMULA_SUM]; /* NOLINT: not a character */
    if (row->wrapping != NO_STATE && sum_type >= 0 && !TYPE_IS_FLOAT(sum_type)) {
        const bool counts = type == TYPE_BOOL && row->wrapping == STATE_WRAP_SUM;
        recipe->first = clr_kernel_set_for(counts ? STATE_TALLY : row->wrapping, type, false);
        return;
    }
    recipe->exact = clr_kernel_set_for(row->exact, type, false);
    /* A sink needs exact states, and the fast tier can seldom keep a sum of products exact. */
    if (request->sink && row->fast != STATE_SUM) return;
    /* Several results include a sum, which needs integers as such. */
    const bool as_float = STATE_HAS(row->fast, FAST_TIER) && request->statistic_count == 1;
    /* A range of bytes reads bools as they lie, where a true one may be any nonzero byte. */
    const bool needs_ones = type == TYPE_BOOL && types[FORMULA_PEAK] >= 0;
    recipe->first = clr_kernel_set_for(row->fast, needs_ones ? TYPE_I32 : type, as_float);
}

/* `initial` is rounded to the result's type. A sum of floats then takes it as a double. */
static void read_initial(const clr_request *request, clr_recipe *recipe) {
    const int formula = request->statistics[0]->formula;
    const int type = recipe->terms.result_type[formula]; /* NOLINT: not a character */
    const bool float_sum = formula == FORMULA_SUM && TYPE_IS_FLOAT(type);
    recipe->terms.has_initial = true;
    for (int k = 0; k < 2; k++) {
        const u64 bits = clr_initial_bits(request, recipe->complex_results ? k : 0, type);
        recipe->terms.initial[k] = float_sum ? convert_bits(bits, type, TYPE_F64) : bits;
    }
}

clr_status clr_make_recipe(const clr_request *request, clr_recipe *recipe, clr_error *error) {
    const clr_statistic *statistic = request->statistics[0];
    *recipe = (clr_recipe){
        .elements = clr_element_dtype(request),
        .indexed = statistic->fields & FIELD_POSITION,
        .states_to_result = 1,
        .terms = {.skip_nan = request->skip_nan,
                  .magnitudes = statistic->traits & MAGNITUDES && statistic->fields & FIELD_X,
                  .squares = statistic->fields == FIELD_XX,
                  .components = 1,
                  .one = 1},
    };
    memcpy(&recipe->terms.ddof, &request->ddof, sizeof(double));
    CLR_TRY(choose_result_types(request, recipe, error));
    if (request->convert.type != CLR_NO_TYPE && conversion_is_idle(request))
        recipe->elements.type = request->arrays[CLR_X].dtype.type;
    if (recipe->elements.is_complex) take_complex_apart(request, recipe);
    recipe->terms.may_settle = may_settle(request, recipe);
    choose_kernels(request, recipe);
    if (request->initial && !request->sink) read_initial(request, recipe);
    return CLR_OK;
}
