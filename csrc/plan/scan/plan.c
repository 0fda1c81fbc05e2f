#include "plan/scan/plan.h"

#include <math.h>
#include <string.h>

#include "plan/describe.h"
#include "plan/pretend.h"
#include "plan/statistics.h"

/* Whether the loops that are tuned for fixed windows can do the job. */
static bool is_regular(const scan_job *job) {
    double ddof = 0;
    memcpy(&ddof, &job->ddof, sizeof ddof);
    /* The short cuts of a variance rely on a divisor of a moderate size. */
    return !job->listed && job->statistic < PLAIN_FORMULAS && !is_weighted(job->fields) &&
           fabs(ddof) < 0x1p30;
}

/* ---- Lines ---- */

/* Here the strides of a clr_dimension are those of a scan's arrays. */
STATIC_ASSERT((int)SCAN_X == CLR_X && (int)SCAN_ARRAYS <= CLR_OPERANDS, "layout.h can order them");

int clr_scan_operand(const clr_request *request, int array) {
    return array != CLR_X && is_weighted(request->statistics[0]->fields) ? OPERAND_W : array;
}

static clr_dimension dimension_of(const clr_request *request, const clr_array *out, int axis,
                                  i64 carry_stride) {
    const i64 *mask = request->arrays[CLR_MASK].strides_bytes;
    clr_dimension dimension = {request->shape[axis],
                               {[SCAN_OUT] = out->strides_bytes[axis],
                                [SCAN_MASK] = mask ? mask[axis] : 0,
                                [SCAN_CARRY] = carry_stride}};
    for (int k = 0; k < clr_operand_count(request); k++)
        dimension.stride[array_of_operand(clr_scan_operand(request, k))] =
            request->arrays[k].strides_bytes[axis];
    return dimension;
}

/* All axes but the scanned one, in the order of x in memory. The components of complex numbers are
 * lines of their own. Carries lie in C order. */
static void find_lines(const clr_request *request, const clr_array *out, const scan_job *job,
                       clr_dimensions *lines) {
    const clr_dimension components = {1 + out->dtype.is_complex,
                                      {[SCAN_X] = TYPE_BYTES(job->type),
                                       [SCAN_OUT] = TYPE_BYTES(job->result_type),
                                       [SCAN_CARRY] = job->carries,
                                       [SCAN_PARTNER] = -2 * job->offset[SCAN_PARTNER]}};
    i64 carry_strides[CLR_MAX_AXES], carries = job->carries * components.extent;
    for (int axis = request->axis_count - 1; axis >= 0; axis--) {
        carry_strides[axis] = carries;
        if (!clr_is_reduced(request, axis)) carries *= request->shape[axis];
    }
    lines->count = 0;
    clr_append_dimension(lines, &components);
    int axes[CLR_MAX_AXES];
    for (int k = clr_list_axes(request, false, true, axes) - 1; k >= 0; k--) {
        const clr_dimension next = dimension_of(request, out, axes[k], carry_strides[axes[k]]);
        clr_append_dimension(lines, &next);
    }
}

/* The general loops slow down once segments grow, so they take fewer lines at a time instead. */
static i64 most_lines(const clr_request *request, const scan_job *job) {
    if (is_regular(job) && !clr_lists_bounds(request)) return INT64_MAX;
    const i64 elements = clr_pretence.tile_items > 0 ? clr_pretence.tile_items : SCAN_GENERAL_ITEMS;
    return greater(elements / greater(job->length, 1), SCAN_LEAST_LINES);
}

/* Gives the job as many lines as its dimensions can describe, from `first_line` on. */
static void take_lines(const clr_request *request, const clr_array *out, i64 first_line,
                       scan_job *job) {
    const clr_dimension along = dimension_of(request, out, clr_scan_axis(request), 0);
    clr_dimensions lines;
    clr_box box;
    find_lines(request, out, job, &lines);
    clr_take_box(&lines, first_line,
                 (clr_box_limits){most_lines(request, job), SCAN_DIMENSIONS, INT64_MAX}, &box);
    memcpy(job->step, along.stride, sizeof job->step);
    for (int a = 0; a < SCAN_ARRAYS; a++) job->offset[a] += box.offset[a];
    job->dimensions = box.count;
    job->lines = job->across = 1;
    for (int d = 0; d < box.count; d++) {
        job->extent[d] = box.at[d].extent;
        memcpy(job->stride[d], box.at[d].stride, sizeof job->stride[d]);
        job->lines *= box.at[d].extent;
        if (clr_pitch(&box.at[d]) < clr_pitch(&along)) job->across = job->lines;
    }
}

/* The type to convert the elements to: their own, if `via_type` would change no entry. */
static int via_type_of(int type, int via_type, int result_type) {
    const bool widens = TYPE_IS_FLOAT(via_type) && TYPE_BYTES(via_type) > TYPE_BYTES(type);
    const bool wraps = !TYPE_IS_FLOAT(via_type) && via_type == result_type && via_type != TYPE_BOOL;
    return widens || wraps ? type : via_type;
}

/* Each of several operands counts exactly in its own type. */
static scan_operand operand_in(const clr_request *request, int array, int result_type) {
    const clr_array *elements = &request->arrays[array];
    const int type = elements->dtype.type;
    const bool converts = clr_operand_count(request) == 1;
    scan_operand o = {type, converts ? via_type_of(type, request->convert.type, result_type) : type,
                      .swapped = elements->dtype.swapped};
    o.plain = clr_is_aligned(elements, request->axis_count, request->shape, TYPE_BYTES(type)) &&
              !o.swapped && o.via_type == type &&
              !(elements->dtype.is_complex && request->skip_nan);
    return o;
}

void clr_plan_scan(const clr_request *request, const clr_array *out, i64 first_line,
                   scan_job *job) {
    const clr_statistic *statistic = request->statistics[0];
    const int result_type = out->dtype.type;
    const scan_operand x = operand_in(request, CLR_X, result_type);
    *job = (scan_job){.length = request->shape[clr_scan_axis(request)],
                      .lead = request->windows.lead,
                      .entries = request->windows.entries,
                      .window = request->windows.length,
                      .min_count = request->windows.min_count,
                      .statistic = statistic->formula,
                      .fields = MOVING_FIELDS(statistic->fields, statistic->traits),
                      .type = x.type,
                      .via_type = x.via_type,
                      .swapped = x.swapped,
                      .plain = x.plain,
                      .result_type = result_type,
                      .masked = request->arrays[CLR_MASK].strides_bytes != NULL,
                      .carries = request->windows.carry != NULL,
                      .skip_nan = request->skip_nan,
                      .wide = request->vector != 0,
                      .one = 1};
    memcpy(&job->ddof, &request->ddof, sizeof job->ddof);
    if (clr_operand_count(request) > 1)
        job->others[clr_scan_operand(request, CLR_Y) - OPERAND_Y] =
            operand_in(request, CLR_Y, result_type);
    if (request->arrays[CLR_X].at.buffer) {
        for (int k = 0; k < clr_operand_count(request); k++)
            job->offset[array_of_operand(clr_scan_operand(request, k))] =
                request->arrays[k].at.offset_bytes;
        job->offset[SCAN_OUT] = out->at.offset_bytes;
        job->offset[SCAN_MASK] = request->arrays[CLR_MASK].at.offset_bytes;
    }
    if (out->dtype.is_complex && request->skip_nan) job->offset[SCAN_PARTNER] = TYPE_BYTES(x.type);
    take_lines(request, out, first_line, job);
}

void clr_join_lines(scan_job *job) {
    bool joins = job->window && !job->listed && job->min_count >= job->window &&
                 job->entries == job->length && job->length <= SCAN_JOINED_LENGTH &&
                 job->dimensions > 0;
    for (int a = 0; a < SCAN_ARRAYS; a++) joins &= job->stride[0][a] == job->length * job->step[a];
    if (!joins) return;
    job->period = job->length;
    job->entries = job->length *= job->extent[0];
    job->lines /= job->extent[0];
    job->extent[0] = job->across = 1;
}

/* ---- Passes ---- */

bool clr_redoes_on_device(const clr_request *request) {
    const clr_statistic *statistic = request->statistics[0];
    return !exceeds_degree(statistic->fields, 2) && !SQUARES_MOMENTS(statistic->formula);
}

int clr_scan_state(const scan_job *job, bool fp64) {
    if (job->statistic == FORMULA_MIN || job->statistic == FORMULA_MAX) return STATE_RANGE;
    if (!TYPE_IS_FLOAT(job->result_type)) return STATE_WRAP_SUM;
    if (!fp64) return STATE_EXACT_SUM;
    return is_regular(job) && job->fields == FIELDS_OF_VAR ? STATE_MOMENTS : STATE_SUM;
}

int clr_scan_program(const scan_job *job, int state) {
    if (STATE_HAS(state, EXACT_TIER) || !is_regular(job)) return SCAN_GENERAL;
    if (!STATE_HAS(state, FAST_TIER)) return SCAN_REGULAR;
    if (job->redoes) return job->window || may_scale(job) ? SCAN_RESCALED : SCAN_REGULAR;
    const bool is_common = job->plain && !job->masked && job->result_type == job->type &&
                           (job->type == TYPE_F32 || job->type == TYPE_F64);
    return is_common ? SCAN_COMMON : SCAN_REGULAR;
}

void clr_describe_scan(const clr_target *target, const scan_job *job, int state,
                       dev_program *program) {
    extern const char *const clr_source_scan[];
    const int kind = clr_scan_program(job, state);
    /* A CPU gains nothing from work-groups. */
    const int most_items = kind == SCAN_COMMON ? SCAN_STAGING_ITEMS : SCAN_GROUP_ITEMS;
    const i64 items = target->groups ? lesser(most_items, target->limits.max_group_items) : 1;
    clr_describe_program(program, clr_source_scan, "scan", (int)items);
    /* A program sees only the macros that it uses, so that other jobs can share it. */
    clr_define(program, "STATE", state);
    if (kind == SCAN_GENERAL) clr_define(program, "FIELDS", job->fields);
    if (kind == SCAN_GENERAL || kind == SCAN_REGULAR) return;
    clr_define(program, "PROGRAM", kind);
    clr_define(program, "HAS_WINDOW", job->window != 0);
    if (kind == SCAN_RESCALED) return;
    clr_define(program, "ELEMENT", job->type);
    clr_define(program, "STATISTIC", job->statistic);
}

/* ---- Series ---- */

bool clr_is_series(const clr_target *target, const scan_job *job, int state) {
    const bool is_narrow =
        TYPE_IS_FLOAT(job->type) && TYPE_BYTES(job->type) <= 4 && TYPE_BYTES(job->result_type) <= 4;
    const bool is_dense = job->step[SCAN_X] == TYPE_BYTES(job->type) &&
                          job->step[SCAN_OUT] == TYPE_BYTES(job->result_type);
    return target->groups && state == STATE_SUM && is_regular(job) && is_narrow && is_dense &&
           job->plain && !job->window && !job->masked && !job->carries && job->dimensions <= 1 &&
           job->wide && job->length >= SERIES_LEAST_LENGTH && job->lines <= INT32_MAX;
}

void clr_describe_series(const clr_target *target, const scan_job *job, dev_program *program) {
    extern const char *const clr_source_series[];
    clr_describe_program(
        program, clr_source_series, "scan_series",
        (int)lesser(clr_fit_group(&target->limits, SERIES_TOTAL_BYTES), SERIES_GROUP_ITEMS));
    clr_define(program, "ELEMENT", job->type);
    clr_define(program, "RESULT", job->result_type);
    clr_define(program, "ALIGNED", target->limits.kind == DEV_GPU);
}

void clr_plan_series(const clr_target *target, int group_items, i64 least_rounds, scan_job *job) {
    const i64 round = (i64)group_items * SERIES_RUN_BYTES / TYPE_BYTES(job->type);
    const i64 to_fill = (i64)target->limits.compute_units * SERIES_GROUPS_PER_UNIT;
    const i64 rounds = divide_up(job->length, round * greater(to_fill / job->lines, 1));
    job->segment_length = round * greater(rounds, least_rounds);
    job->segments = divide_up(job->length, job->segment_length);
}

/* ---- Segments ---- */

static bool uses_van_herk(const scan_job *job, int state) {
    return state == STATE_RANGE || (job->window && clr_scan_program(job, state) == SCAN_RESCALED);
}

static i64 longest_segment(const clr_target *target, const scan_job *job, int state) {
    if (!STATE_HAS(state, EXACT_TIER) && !is_regular(job))
        return target->on_host ? SCAN_HOST_BATCH : SCAN_DEVICE_BATCH;
    if (!uses_van_herk(job, state)) return target->groups ? SCAN_GPU_SEGMENT : SCAN_CPU_SEGMENT;
    return target->on_host ? SCAN_HOST_SUFFIXES : SCAN_DEVICE_SUFFIXES(state);
}

static i64 usual_segment(const clr_target *target, const clr_scan_kernel *kernel,
                         const scan_job *job) {
    const int state = kernel->state;
    if (clr_pretence.share_items > 0) return clr_pretence.share_items;
    const i64 items = (i64)target->limits.compute_units *
                      (target->groups ? SCAN_GPU_ITEMS_PER_UNIT : SCAN_CPU_ITEMS_PER_UNIT);
    const i64 reach = job->lead + job->entries;
    if (!job->window && !STATE_HAS(state, EXACT_TIER) && job->lines >= items &&
        reach <= SCAN_WHOLE_LINE)
        return reach;
    if (state == STATE_WRAP_SUM && target->on_host && is_regular(job) && runs_densely(job))
        return job->lines * reach <= SCAN_DENSE_ALONE ? reach : lesser(reach, SCAN_DENSE_SEGMENT);
    const i64 most = longest_segment(target, job, state);
    /* Segments of equal length keep all lanes busy, and a small problem needs only fill those. */
    const i64 wanted = divide_up(target->on_host ? kernel->lanes : items, job->lines);
    return divide_up(reach, greater(divide_up(reach, most), wanted));
}

int clr_plan_segments(const clr_target *target, const clr_scan_kernel *kernel, i64 marked_items,
                      scan_job *job) {
    /* The most elements that an item gathers. If they outnumber a segment's, it needs a pyramid. */
    const i64 held = job->window ? job->window : job->lead + job->entries - 1;
    i64 room = SCAN_LEAF_BYTES;
    if (!target->on_host) room = lesser(room, target->limits.max_allocation_bytes / 2);
    i64 length = usual_segment(target, kernel, job);
    /* A guarded pass is seldom needed, and then only its launches count. It has one level. */
    if (job->guard_tag) length = greater(length, (i64)sqrt((double)held));
    if (held > length) {
        const i64 most_leaves = greater(room / kernel->node_bytes, 1);
        length =
            greater(length, lesser(divide_up(job->lines * job->length, most_leaves), held + 1));
    }
    job->segment_length = divide_up(length, SCAN_LEAST_SEGMENT) * SCAN_LEAST_SEGMENT;
    /* The first windows of a line have gaps, which would slow every work-group that has one. H100,
     * rows of 8192 with a window of 1000: a moving mean takes 675 us if the first segments of all
     * lines come together, and 1071 otherwise. */
    if (target->groups && job->window && job->lines >= SCAN_STAGING_ITEMS) job->across = job->lines;

    /* A few windows are gathered sooner than a pyramid is built. */
    if (marked_items && marked_items <= job->lines * job->length / greater(held, 1)) return 0;
    int levels = 0;
    for (i64 span = job->segment_length; span < held && span <= job->length; span *= SCAN_FAN)
        levels++;
    return job->guard_tag ? (int)lesser(levels, 1) : levels;
}
