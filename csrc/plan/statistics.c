#include "plan/statistics.h"

#include <string.h>

#include "kernels/base/copy.h"

#define IS_PLAIN(formula, traits) ((formula) < PLAIN_FORMULAS && !((traits)&WEIGHTED))
#define ROW(name, formula, fields, dtype_rule, unit_power, traits)                                 \
    {#name,                                                                                        \
     FORMULA_##formula,                                                                            \
     (fields) | ((traits)&WEIGHTED ? FIELD_WEIGHTS : 0),                                           \
     DTYPE_##dtype_rule,                                                                           \
     unit_power,                                                                                   \
     (traits) | (IS_PLAIN(FORMULA_##formula, traits) ? PLAIN : 0)},

const clr_statistic clr_statistics[] = {STATISTICS(ROW){0}};

bool clr_ask_for(const char *name, clr_request *request) {
    if (strncmp(name, "nan", 3) == 0) {
        request->skip_nan = true;
        name += 3;
    }
    if (request->statistic_count == CLR_MOST_RESULTS) return false;
    for (const clr_statistic *row = clr_statistics; row->name; row++) {
        if (*name != *row->name || strcmp(name, row->name) != 0) continue;
        request->statistics[request->statistic_count++] = row;
        return true;
    }
    return false;
}

int clr_fields_of(const clr_request *request) {
    int fields = 0;
    for (int k = 0; k < request->statistic_count; k++) fields |= request->statistics[k]->fields;
    return fields;
}

int clr_sum_of(const clr_statistic *statistic) {
    if (statistic->fields & FIELD_XY) return OF_XY;
    return statistic->fields & FIELD_X ? OF_X : OF_W;
}

bool clr_takes_y(const clr_statistic *statistic) {
    return statistic->fields & (FIELD_Y | FIELD_YY | FIELD_XY);
}

bool clr_refuses_empty(const clr_request *request) {
    const int fields = request->statistics[0]->fields;
    if (fields & FIELD_RANKS)
        return request->statistics[0]->dtype_rule == DTYPE_OF_ELEMENT &&
               !clr_has_nan(clr_element_dtype(request));
    if (request->domain == CLR_OVER_AXES) return fields & FIELD_POSITION && request->skip_nan;
    const bool is_extreme = fields == FIELD_LEAST || fields == FIELD_GREATEST;
    return request->domain == CLR_BY_GROUPS && is_extreme && !request->initial &&
           !clr_has_nan(clr_element_dtype(request));
}

bool clr_may_overflow(const clr_request *request) {
    return clr_element_dtype(request).time.kind && request->statistics[0]->fields & FIELDS_OF_SUMS;
}

bool clr_mixes_types(const clr_request *request) {
    if (!request->promotes || !clr_has_nan(request->convert)) return false;
    for (int k = 0; k < clr_operand_count(request); k++)
        if (clr_is_long_integer(request->arrays[k].dtype)) return true;
    return false;
}

clr_dtype clr_element_dtype(const clr_request *request) {
    clr_dtype dtype =
        request->convert.type != CLR_NO_TYPE ? request->convert : request->arrays[CLR_X].dtype;
    if (request->part != CLR_BOTH_PARTS) dtype.is_complex = false;
    return dtype;
}

u64 clr_initial_bits(const clr_request *request, int component, int type) {
    const clr_dtype given = request->initial_dtype;
    if (component && !given.is_complex) return 0;
    const u8 *at = (const u8 *)request->initial + (size_t)component * TYPE_BYTES(given.type);
    return convert_bits(load_element(at, given.type, given.swapped), given.type, type);
}

/* The sum of weights has no unit. */
static clr_dtype dtype_for_times(const clr_statistic *statistic, clr_time time) {
    if (statistic->unit_power == 0) return (clr_dtype){.type = TYPE_F64};
    if (statistic->dtype_rule == DTYPE_REAL_FLOAT) time.kind = DURATIONS;
    return (clr_dtype){.type = TYPE_I64, .time = time};
}

static clr_dtype usual_dtype(int rule, clr_dtype element) {
    const bool is_float = TYPE_IS_FLOAT(element.type);
    const int long_integer = TYPE_IS_UNSIGNED(element.type) ? TYPE_U64 : TYPE_I64;
    const int floating = is_float ? element.type : TYPE_F64;
    switch (rule) {
    case DTYPE_BOOL: return (clr_dtype){.type = TYPE_BOOL};
    case DTYPE_INDEX: return (clr_dtype){.type = TYPE_I64};
    case DTYPE_OF_ELEMENT: return (clr_dtype){element.type, .is_complex = element.is_complex};
    case DTYPE_OF_SUM:
        return (clr_dtype){is_float ? element.type : long_integer,
                           .is_complex = element.is_complex};
    case DTYPE_FLOAT: return (clr_dtype){floating, .is_complex = element.is_complex};
    default: return (clr_dtype){.type = floating};
    }
}

static bool is_count_or_truth(const clr_statistic *statistic) {
    return statistic->dtype_rule == DTYPE_BOOL || statistic->dtype_rule == DTYPE_INDEX;
}

/* A float stays one, and a count stays an integer. A sum of integers can be either. */
static bool can_give(const clr_statistic *statistic, clr_dtype usual, int type) {
    if (is_count_or_truth(statistic)) return !TYPE_IS_FLOAT(type);
    return TYPE_IS_FLOAT(type) || !TYPE_IS_FLOAT(usual.type);
}

static clr_status check_times(const clr_request *request, const clr_statistic *statistic,
                              clr_error *error) {
    const int kind = request->arrays[CLR_X].dtype.time.kind;
    const bool moves = request->domain == CLR_IN_WINDOWS;
    if (kind && (!(statistic->traits & kind) || moves))
        return clr_fail(error, CLR_BAD_TYPE, "%s%s is not offered for the dtype %s",
                        moves ? "a running or moving " : "", statistic->name,
                        kind == DATES ? "datetime64" : "timedelta64");
    if (request->arrays[CLR_Y].dtype.time.kind || request->arrays[CLR_Z].dtype.time.kind ||
        !clr_same_unit(clr_element_dtype(request), request->arrays[CLR_X].dtype))
        return clr_fail(error, CLR_BAD_TYPE,
                        "%s does not take dates or durations as numbers, nor numbers as those",
                        statistic->name);
    return CLR_OK;
}

clr_status clr_result_dtypes(const clr_request *request, clr_dtype dtypes[CLR_MOST_RESULTS],
                             clr_error *error) {
    const clr_dtype element = clr_element_dtype(request), asked = request->result;
    /* A window with too few elements is NaN, whatever the statistic. */
    const bool has_windows = request->domain == CLR_IN_WINDOWS && request->windows.length > 0;
    for (int k = 0; k < request->statistic_count; k++) {
        const clr_statistic *statistic = request->statistics[k];
        if (element.is_complex && (statistic->traits & REAL_ONLY || has_windows))
            return clr_fail(error, CLR_BAD_TYPE, "%s is not offered for the dtype complex%d",
                            statistic->name, 8 * (int)clr_dtype_bytes(element));
        CLR_TRY(check_times(request, statistic, error));
        dtypes[k] = element.time.kind && !is_count_or_truth(statistic)
                        ? dtype_for_times(statistic, element.time)
                        : usual_dtype(has_windows ? DTYPE_FLOAT : statistic->dtype_rule, element);
        if (asked.type == CLR_NO_TYPE ||
            (k > 0 && (is_count_or_truth(statistic) || asked.time.kind)))
            continue;
        if (!can_give(statistic, dtypes[k], asked.type) || !clr_same_unit(asked, dtypes[k]))
            return clr_fail(error, CLR_BAD_TYPE, "%s cannot give a result of that kind of dtype",
                            statistic->name);
        dtypes[k].type = asked.type;
    }
    return CLR_OK;
}
