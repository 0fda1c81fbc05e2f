#include "plan/recipe.h"

#include <string.h>

#include "kernels/base/copy.h"

enum {
    NO_STATE = -1,
    REAL_ONLY = 1,  /* complex numbers have no order */
    MAGNITUDES = 2, /* of the elements are summed */
    SQUARES = 4,    /* the second operand is the first */
    CONJUGATES = 8,
    FLOATS = 16, /* the sum is a float whatever the elements are */
    COUNTS = 64, /* the result is a count or a position */
    TRUTH = 32   /* the count is delivered as a bool */
};

struct clr_reduction {
    const char *name;
    int state, exact_state;
    int integer_state; /* for an integer sum */
    unsigned results;
    unsigned flags;
};

#define R(result) (1U << RESULT_##result)
#define SUMS STATE_SUM, STATE_EXACT_SUM, STATE_WRAP_SUM
#define DOTS STATE_DOT, STATE_EXACT_DOT, STATE_WRAP_DOT
#define MOMENTS STATE_MOMENTS, STATE_EXACT_MOMENTS, NO_STATE
#define ONLY(state) STATE_##state, NO_STATE, NO_STATE

static const clr_reduction reductions[] = {
    {"sum", SUMS, R(SUM), 0},
    {"mean", SUMS, R(MEAN), 0},
    {"var", MOMENTS, R(VAR), 0},
    {"std", MOMENTS, R(STD), 0},
    {"max", ONLY(RANGE), R(MAX), REAL_ONLY},
    {"min", ONLY(RANGE), R(MIN), REAL_ONLY},
    {"argmax", ONLY(ARG), R(ARGMAX), COUNTS | REAL_ONLY},
    {"argmin", ONLY(ARG), R(ARGMIN), COUNTS | REAL_ONLY},
    {"describe", MOMENTS, R(COUNT) | R(SUM) | R(MEAN) | R(VAR) | R(STD) | R(MIN) | R(MAX),
     REAL_ONLY},
    {"count", ONLY(TALLY), R(COUNT), COUNTS},
    {"count_nonzero", ONLY(TALLY), R(NONZERO), COUNTS},
    {"any", ONLY(TALLY), R(NONZERO), COUNTS | TRUTH},
    {"all", ONLY(TALLY), R(ALL), COUNTS | TRUTH},
    {"dot", DOTS, R(SUM), 0},
    {"vdot", DOTS, R(SUM), CONJUGATES},
    {"norm1", SUMS, R(SUM), REAL_ONLY | MAGNITUDES | FLOATS},
    {"norm2", DOTS, R(ROOT), SQUARES},
    {"norminf", ONLY(RANGE), R(PEAK), REAL_ONLY},
    /* For a sink. The fast tier can seldom keep a sum of squares exact. */
    {"totals", SUMS, 0, 0},
    {"moments", NO_STATE, STATE_EXACT_MOMENTS, NO_STATE, 0, 0},
};

const clr_reduction *clr_find_reduction(const char *name, bool *skip_nan) {
    *skip_nan = strncmp(name, "nan", 3) == 0;
    if (*skip_nan) name += 3;
    for (size_t k = 0; k < sizeof reductions / sizeof *reductions; k++)
        if (*name == *reductions[k].name && strcmp(name, reductions[k].name) == 0)
            return &reductions[k];
    return NULL;
}

bool clr_gives_position(const clr_reduction *reduction) {
    return STATE_HAS(reduction->state, INDEXED);
}

static bool has_second_operand(const clr_reduction *reduction) {
    return STATE_HAS(reduction->state, PRODUCTS) && !(reduction->flags & SQUARES);
}

/* NumPy's choice. */
static int default_type(const clr_reduction *reduction, int result, int type) {
    const int floating = TYPE_IS_FLOAT(type) ? type : TYPE_F64;
    switch (result) {
    case RESULT_MIN:
    case RESULT_MAX: return type;
    case RESULT_SUM:
        if (TYPE_IS_FLOAT(type) || reduction->flags & FLOATS) return floating;
        if (has_second_operand(reduction)) return type;
        return TYPE_IS_UNSIGNED(type) ? TYPE_U64 : TYPE_I64;
    case RESULT_MEAN:
    case RESULT_VAR:
    case RESULT_STD:
    case RESULT_PEAK:
    case RESULT_ROOT: return floating;
    default: return reduction->flags & TRUTH ? TYPE_BOOL : TYPE_I64;
    }
}

static clr_status choose_result_types(const clr_request *request, clr_recipe *recipe,
                                      clr_error *error) {
    const clr_reduction *reduction = request->reduction;
    const int asked = request->result.type;
    recipe->complex_results =
        recipe->elements.is_complex && reduction->results & (R(SUM) | R(MEAN));
    memset(recipe->terms.result_type, CLR_NO_TYPE, sizeof recipe->terms.result_type);
    for (int result = 0; result < RESULTS; result++) {
        if (!(reduction->results >> result & 1)) continue;
        const int usual = default_type(reduction, result, recipe->elements.type);
        const bool counts = reduction->flags & COUNTS;
        if (asked != CLR_NO_TYPE &&
            (request->result.is_complex != recipe->complex_results ||
             (counts ? TYPE_IS_FLOAT(asked) : TYPE_IS_FLOAT(usual) && !TYPE_IS_FLOAT(asked))))
            return clr_fail(error, CLR_BAD_TYPE, "%s cannot give a result of that kind of dtype",
                            reduction->name);
        recipe->terms.result_type[result] = (i8)(asked != CLR_NO_TYPE ? asked : usual);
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

static void take_complex_apart(const clr_reduction *reduction, bool skip_nan, clr_recipe *recipe) {
    recipe->hides_complex_nan = skip_nan;
    if (reduction->flags & COUNTS) {
        recipe->x_action = COPY_NONZERO;
    } else if (has_second_operand(reduction)) {
        recipe->components = CLR_COMPONENTS_CROSSED;
        recipe->terms.conjugates = (reduction->flags & CONJUGATES) != 0;
        recipe->y_action = recipe->terms.conjugates ? COPY_CONJUGATE_FACTOR : COPY_FACTOR;
    } else if (reduction->flags & SQUARES) {
        recipe->components = CLR_COMPONENTS_REDUCED;
    } else {
        recipe->components = CLR_COMPONENTS_KEPT;
        recipe->terms.components = 2;
        if (STATE_HAS(reduction->state, SPREADS)) recipe->states_to_result = 2;
    }
}

/* Whether any or all bytes are true is whether the greatest or the least is, and a range has
 * narrower lanes than a count. */
static void seek_extreme_truth(clr_recipe *recipe) {
    i8 *types = recipe->terms.result_type;
    const bool all = types[RESULT_ALL] >= 0;
    types[RESULT_ALL] = types[RESULT_NONZERO] = CLR_NO_TYPE;
    types[all ? RESULT_MIN : RESULT_MAX] = TYPE_BOOL;
    recipe->terms.has_initial = true;
    recipe->terms.initial[0] = all;
    recipe->first = clr_kernel_set_for(STATE_RANGE, TYPE_U8, false);
}

static void choose_kernels(const clr_reduction *reduction, clr_recipe *recipe) {
    const int type = recipe->elements.type;
    const i8 *types = recipe->terms.result_type;
    const bool seeks_one = has_second_operand(reduction)
                               ? types[RESULT_SUM] == TYPE_BOOL
                               : reduction->results == R(MIN) || reduction->results == R(MAX);
    recipe->terms.may_settle =
        reduction->flags & TRUTH || recipe->indexed || (type == TYPE_BOOL && seeks_one);
    recipe->truths = reduction->flags & COUNTS && !recipe->indexed &&
                     !(recipe->terms.skip_nan && TYPE_IS_FLOAT(type));
    if (recipe->truths) {
        recipe->first = clr_kernel_set_for(STATE_TALLY, TYPE_U8, false);
        if (types[RESULT_ALL] == TYPE_BOOL || types[RESULT_NONZERO] == TYPE_BOOL)
            seek_extreme_truth(recipe);
        return;
    }
    const int sum_type = recipe->terms.result_type[RESULT_SUM]; /* NOLINT: not a character */
    if (reduction->integer_state != NO_STATE && sum_type >= 0 && !TYPE_IS_FLOAT(sum_type)) {
        const bool counts = type == TYPE_BOOL && !has_second_operand(reduction);
        recipe->first =
            clr_kernel_set_for(counts ? STATE_TALLY : reduction->integer_state, type, false);
        return;
    }
    /* describe() needs integers as such, for their sum. */
    const bool as_float =
        STATE_HAS(reduction->state, FAST_TIER) && !(reduction->results & R(COUNT));
    /* A range of bytes reads bools as they lie, where a true one may be any nonzero byte. */
    const bool needs_ones = type == TYPE_BOOL && reduction->results & R(PEAK);
    recipe->first = clr_kernel_set_for(reduction->state, needs_ones ? TYPE_I32 : type, as_float);
    recipe->exact = clr_kernel_set_for(reduction->exact_state, type, false);
}

static void read_initial(const clr_request *request, clr_recipe *recipe) {
    const int result = __builtin_ctz(request->reduction->results);
    const int type = recipe->terms.result_type[result]; /* NOLINT: not a character */
    const bool float_sum = result == RESULT_SUM && TYPE_IS_FLOAT(type);
    const clr_dtype given = request->initial_dtype;
    recipe->terms.has_initial = true;
    for (int k = 0; k < 2; k++) {
        const size_t skip = given.is_complex ? (size_t)k * TYPE_BYTES(given.type) : 0;
        const u64 bits =
            load_element((const u8 *)request->initial + skip, given.type, given.swapped);
        recipe->terms.initial[k] = convert_bits(bits, given.type, float_sum ? TYPE_F64 : type);
    }
}

clr_status clr_check_operands(const clr_request *request, clr_error *error) {
    const clr_reduction *reduction = request->reduction;
    const clr_array *x = &request->arrays[CLR_X], *y = &request->arrays[CLR_Y];
    const bool alike =
        !y->strides_bytes || request->convert.type != CLR_NO_TYPE ||
        (y->dtype.type == x->dtype.type && y->dtype.is_complex == x->dtype.is_complex);
    if (alike && has_second_operand(reduction) == (y->strides_bytes != NULL) &&
        (reduction->results == 0) == (request->sink != NULL))
        return CLR_OK;
    return clr_fail(error, CLR_BAD_VALUE, "wrong operands for %s", reduction->name);
}

clr_status clr_make_recipe(const clr_request *request, clr_recipe *recipe, clr_error *error) {
    const clr_reduction *reduction = request->reduction;
    const bool converts = request->convert.type != CLR_NO_TYPE;
    *recipe = (clr_recipe){
        .elements = converts ? request->convert : request->arrays[CLR_X].dtype,
        .indexed = clr_gives_position(reduction),
        .states_to_result = 1,
        .terms = {.skip_nan = request->skip_nan,
                  .magnitudes = (reduction->flags & MAGNITUDES) != 0,
                  .squares = (reduction->flags & SQUARES) != 0,
                  .components = 1,
                  .one = 1},
    };
    if (recipe->elements.is_complex && reduction->flags & REAL_ONLY)
        return clr_fail(error, CLR_BAD_TYPE, "%s is not offered for the dtype complex%d",
                        reduction->name, 8 * (int)clr_dtype_bytes(recipe->elements));
    if (request->ddof - request->ddof != 0)
        return clr_fail(error, CLR_BAD_VALUE, "ddof must be finite");
    memcpy(&recipe->terms.ddof, &request->ddof, sizeof(double));

    CLR_TRY(choose_result_types(request, recipe, error));
    if (converts && conversion_is_idle(request))
        recipe->elements.type = request->arrays[CLR_X].dtype.type;
    if (recipe->elements.is_complex) take_complex_apart(reduction, request->skip_nan, recipe);
    choose_kernels(reduction, recipe);
    if (request->initial && reduction->results) read_initial(request, recipe);
    return CLR_OK;
}
