#include "plan/launch.h"

#include <stdlib.h>

#include "kernels/tuning.h"

#define WIDE_LOAD_BYTES 16
#define MOST_LANES 16 /* of a vector in a device's language */

static i64 clamp(i64 value, i64 most) { return greater(lesser(value, most), 1); }

static i64 power_of_two_within(i64 value) {
    return (i64)1 << (63 - leading_zeros((u64)greater(value, 1)));
}

static i64 pitch(const clr_axis *axis) { return axis->x ? llabs(axis->x) : INT64_MAX; }

static bool is_columns(const clr_plan *plan, const clr_tile *tile) {
    if (tile->kept_outer.extent > 1) return true;
    if (tile->reduced_outer.extent > 1 || tile->kept_inner.extent == 1 || plan->bins) return false;
    if (pitch(&tile->kept_inner) < pitch(&tile->reduced_inner)) return true;
    /* Short rows are not worth a merge of lanes or work-items: a lane takes a whole row. */
    return tile->reduced_inner.extent <= clr_short_row(plan) &&
           tile->kept_inner.extent >= 2 * BLOCK;
}

/* Two registers to a vector fill a load of narrow elements, and share the work that is done once
 * for each block. But a short row of floats does not repay the merge of twice the lanes. */
static bool doubles_registers(const clr_plan *plan, const clr_tile *tile, bool columns) {
    const int element = plan->kernels->element;
    const bool long_row = tile->reduced_inner.extent >= DOUBLED_ROW || !TYPE_IS_FLOAT(element);
    return plan->target->limits.vector_bytes == DOUBLED_VECTOR_BYTES &&
           (columns || (TYPE_BYTES(element) < 8 && long_row));
}

static int slice_width(const clr_plan *plan, bool doubled) {
    if (plan->target->on_host) return plan->kernels->lanes;
    const i64 bytes =
        power_of_two_within(greater(lesser(plan->target->limits.vector_bytes, 64), 16));
    return (int)lesser(SLICE_LANES(plan->kernels->state, plan->kernels->element, bytes << doubled),
                       MOST_LANES);
}

static int choose_width(const clr_plan *plan, const clr_tile *tile, bool columns) {
    const clr_target *target = plan->target;
    const int state = plan->kernels->state;
    if (!target->vector) return 1;
    if (!target->groups) return slice_width(plan, doubles_registers(plan, tile, columns));
    if (tile->pairs || plan->finishes_pairs) return 2;
    const int widest = WIDE_LOAD_BYTES / TYPE_BYTES(plan->stored);
    /* A round of the widest loads would be a long program where a term takes many steps. */
    const bool laborious =
        STATE_HAS(state, EXACT_TIER) || STATE_HAS(state, SPREADS) || STATE_HAS(state, PRODUCTS);
    if (!columns) return laborious ? (int)lesser(widest, BLOCK / 2) : widest;
    if (STATE_HAS(state, EXACT_TIER)) return 1;
    if (FINISHES_APART(state, plan->kernels->element) &&
        tile->reduced_inner.extent < LEAST_ROWS_APART &&
        tile->kept_inner.extent * tile->kept_outer.extent >= GROUP_SHORT_OUTPUTS)
        return 1;
    return (int)lesser(widest, STATE_HAS(state, SPREADS) ? MOMENTS_COLUMN_WIDTH : COLUMN_WIDTH);
}

/* Whether every load of `width` elements that a traversal makes is aligned. A traversal of rows
 * peels off a head to reach an aligned place, so there x and y only have to be misaligned alike. */
static bool is_aligned(const job *j, bool columns, bool reads_y, int width) {
    if (j->x.inner != 1 || ((reads_y || j->masked) && j->y.inner != 1)) return false;
    const strides x = j->x, y = reads_y ? j->y : j->x;
    i64 odd = (x.offset - y.offset) | (x.outer - y.outer) | (x.middle - y.middle);
    if (columns) odd |= x.offset | x.outer | x.middle | j->inner;
    return odd % width == 0;
}

/* Call this once the job's axes are set. A GPU's loads narrow to what the layout allows. */
static void choose_features(const clr_plan *plan, bool columns, clr_launch *launch, const job *j) {
    const reduction_terms *r = &j->reduction;
    const bool reads_y = STATE_HAS(plan->kernels->state, PRODUCTS) && !r->squares;
    const bool groups = plan->target->groups;
    while (groups && launch->width > 1 && !is_aligned(j, columns, reads_y, launch->width))
        launch->width /= 2;
    const bool skips = r->skip_nan && TYPE_IS_FLOAT(plan->kernels->element);
    launch->features = (j->masked || skips || r->magnitudes ? FEATURE_FILTERS : 0) |
                       (r->squares ? FEATURE_SQUARES : 0);
    if (groups && plan->target->limits.kind != DEV_GPU) launch->features |= FEATURE_UNALIGNED;
    if (!groups &&
        ((launch->width == 1 && !plan->target->on_host) || !is_aligned(j, columns, reads_y, 1)))
        launch->features |= FEATURE_SPREAD;
}

static bool allows_short_cuts(const clr_plan *plan, const clr_launch *launch) {
    return plan->target->limits.takes_assembly && !plan->target->groups && launch->width > 1;
}

static int short_cut_of_rows(const clr_plan *plan, const clr_launch *launch, const job *j) {
    const int state = plan->kernels->state, element = plan->kernels->element;
    if (!allows_short_cuts(plan, launch) || launch->features & (FEATURE_SPREAD | FEATURE_FILTERS))
        return 0;
    if (HAS_PLAIN_SUMS(state, element) && j->inner > SLICE_SHORT_ROW && j->inner <= FEW_TERMS &&
        j->middle == 1 && j->outer >= 2 * BLOCK && launch->parts == 1)
        return FEATURE_FEW;
    /* A driver's compiler makes the general loops quick enough for integers. */
    if (!STATE_HAS(state, FAST_TIER) && !plan->target->on_host) return 0;
    return HAS_STRETCHES(state, element) && j->inner >= LEAST_STRETCH_ITEMS ? FEATURE_LONG : 0;
}

static int short_cut_of_columns(const clr_plan *plan, const clr_launch *launch, const job *j) {
    if (!allows_short_cuts(plan, launch) || j->inner < (u32)launch->width ||
        !HAS_PLAIN_SUMS(plan->kernels->state, plan->kernels->element))
        return 0;
    if (j->middle >= LEAST_BAND_ROWS && !(launch->features & FEATURE_SPREAD)) return FEATURE_LONG;
    return !(launch->features & FEATURE_FILTERS) && j->middle <= SLICE_SHORT_ROW &&
                   j->inner >= 2 * BLOCK
               ? FEATURE_FEW
               : 0;
}

/* In a batch, each output that is not a neighbour of the next needs a register, so the vectors
 * go back to one register each. */
static void take_short_cut(const clr_plan *plan, int feature, bool neighbours, clr_launch *launch) {
    launch->features |= feature;
    if (feature == FEATURE_FEW && !neighbours) launch->width = slice_width(plan, false);
}

static void set_axes(job *j, const clr_tile *tile, clr_axis outer, clr_axis middle,
                     clr_axis inner) {
    j->outer = (u32)outer.extent;
    j->middle = (u32)middle.extent;
    j->inner = (u32)inner.extent;
    j->x = (strides){tile->x_offset, outer.x, middle.x, inner.x};
    j->y = (strides){tile->y_offset, outer.y, middle.y, inner.y};
    j->index = (strides){tile->index_offset, outer.index, middle.index, inner.index};
}

/* A few dense columns would leave lanes idle, so `fold` rows are read as one. */
static i64 choose_fold(const clr_plan *plan, const clr_tile *tile, int width, i64 most_parts) {
    const clr_axis *columns = &tile->kept_inner, *rows = &tile->reduced_inner;
    const bool dense =
        columns->x == 1 && rows->x == columns->extent && rows->y == columns->y * columns->extent;
    if (!dense || columns->extent >= FOLD_COLUMNS || STATE_HAS(plan->kernels->state, INDEXED))
        return 1;
    i64 fold = 1;
    while (columns->extent * fold % width) fold *= 2;
    return fold <= most_parts && rows->extent >= fold * TILE_ROWS ? fold : 1;
}

static void split_rows(job *j, i64 parts, i64 least_inner) {
    j->middle_parts = (u32)clamp(parts, divide_up(j->middle, j->abreast));
    j->inner_parts = (u32)clamp(parts / j->middle_parts, j->inner / least_inner);
}

static i64 wanted_slices(const clr_plan *plan, const job *j) {
    if (plan->target->on_host) return 1;
    return clamp((i64)plan->target->limits.compute_units * SLICES_PER_UNIT,
                 (i64)j->outer * j->middle * j->inner / SLICE_ITEMS);
}

static void size_slice_rows(const clr_plan *plan, i64 most_parts, clr_launch *launch, job *j) {
    const i64 slices = wanted_slices(plan, j);
    split_rows(j, lesser(slices / j->outer, most_parts), 1);
    j->span = (u32)divide_up(j->outer, slices);
    launch->parts = (i64)j->middle_parts * j->inner_parts;
    launch->groups = divide_up(j->outer, j->span) * launch->parts;
}

static void size_slice_columns(const clr_plan *plan, i64 most_parts, clr_launch *launch, job *j) {
    const i64 slices = wanted_slices(plan, j);
    const i64 strip =
        lesser(launch->features & FEATURE_FEW || j->middle < BLOCK ? FEW_BATCH : INT64_MAX,
               STRIP_COLUMNS(plan->kernels->state));
    const i64 across = divide_up(j->inner, strip);
    j->team = (u32)(divide_up(divide_up(j->inner, across), launch->width) * launch->width);
    const i64 strips = j->outer * divide_up(j->inner, j->team);
    if (launch->features & FEATURE_FEW) most_parts = 1;
    j->middle_parts = (u32)clamp(lesser(slices / strips, j->middle / TILE_ROWS), most_parts);
    j->span = (u32)divide_up(strips, slices);
    launch->parts = j->middle_parts;
    launch->groups = divide_up(strips, j->span) * launch->parts;
}

static i64 wanted_groups(const clr_plan *plan, bool columns) {
    const i64 rows = plan->bins ? BINS_GROUPS_PER_UNIT : ROW_GROUPS_PER_UNIT;
    return plan->target->limits.compute_units * (columns ? COLUMN_GROUPS_PER_UNIT : rows);
}

/* How many parts each of `blocks` work-groups is cut into, so that the parts nearly fill the
 * fewest waves of `wave` work-groups. */
static i64 parts_for_waves(i64 blocks, i64 wave) {
    i64 groups = wave;
    while (groups < MOST_WAVES * wave && groups % blocks * 10 > groups) groups += wave;
    return groups / blocks;
}

static bool members_are_parts(const clr_plan *plan) {
    return !STATE_MERGES_IN_GROUP(plan->kernels->state, plan->kernels->element);
}

/* The most work-items, up to a team, that share out `length` places with little idling. */
static i64 fitting_members(i64 length, i64 team) {
    while (4 * length < 3 * divide_up(length, team) * team) team /= 2;
    return team;
}

/* With `across_runs`, the elements that are neighbours in memory run along `middle`. */
static void size_group_rows(const clr_plan *plan, bool across_runs, i64 most_parts,
                            clr_launch *launch, job *j) {
    const i64 group = plan->group_items, length = (i64)j->middle * j->inner;
    const i64 least = members_are_parts(plan) ? EXACT_ITEMS_PER_MEMBER : LEAST_ITEMS_PER_MEMBER;

    /* Small teams merge less; large ones fill the device when the outputs are few. */
    const i64 to_fill = divide_up(wanted_groups(plan, false) * group, j->outer);
    i64 team = greater(length * TYPE_BYTES(plan->stored) / ROW_BYTES_PER_MEMBER,
                       lesser(to_fill, length / least));
    team = lesser(greater(team, length >= PAIRED_ROW ? 2 : 1),
                  lesser(group, across_runs ? length : j->inner));
    if (members_are_parts(plan)) team = lesser(team, most_parts);
    team = plan->bins ? group : power_of_two_within(team);
    j->team = (u32)team;
    j->span = (u32)(group / team);
    if (across_runs) j->abreast = (u32)fitting_members(j->middle, team);

    const i64 records = members_are_parts(plan) ? team : 1, blocks = divide_up(j->outer, j->span);
    i64 parts = lesser(wanted_groups(plan, false) / blocks, length / (team * least));
    /* Four times over, since neither split_rows() nor the rows' own split comes out even. */
    if (plan->bins) parts = greater(parts, divide_up(4 * length, BINS_GROUP_ITEMS));
    split_rows(j, lesser(parts, most_parts / records),
               across_runs ? team / j->abreast * BLOCK : team);
    launch->groups = blocks * j->middle_parts * j->inner_parts;
    launch->parts = records * j->middle_parts * j->inner_parts;
}

static void size_group_columns(const clr_plan *plan, i64 most_parts, clr_launch *launch, job *j) {
    const i64 group = plan->group_items;
    const i64 vectors = divide_up((i64)j->outer * j->inner, launch->width);

    i64 team = group / lesser(vectors, lesser(COLUMN_SPAN, group));
    team = clamp(team, j->middle / COLUMN_ROWS_PER_MEMBER);
    if (members_are_parts(plan)) team = lesser(team, most_parts);
    j->team = (u32)team;
    j->span = (u32)lesser(group / team, vectors);

    const i64 records = members_are_parts(plan) ? team : 1, blocks = divide_up(vectors, j->span);
    const i64 parts = lesser(parts_for_waves(blocks, wanted_groups(plan, true)),
                             j->middle / (team * COLUMN_ROWS_PER_MEMBER));
    j->middle_parts = (u32)clamp(parts, most_parts / records);
    launch->groups = blocks * j->middle_parts;
    launch->parts = records * j->middle_parts;
}

static void plan_rows(const clr_plan *plan, const clr_tile *tile, i64 most_parts,
                      clr_launch *launch, job *j) {
    /* Lanes and teams run along `inner`, so that must not be the short one. */
    const clr_axis *outer = &tile->reduced_outer, *inner = &tile->reduced_inner;
    const bool across_runs = plan->target->groups && outer->extent >= BLOCK &&
                             llabs(outer->x) > 1 && inner->extent < SHORT_RUN_ITEMS;
    const bool swap = across_runs || (inner->extent < 2 * BLOCK && outer->extent > inner->extent);
    set_axes(j, tile, tile->kept_inner, swap ? *inner : *outer, swap ? *outer : *inner);
    choose_features(plan, false, launch, j);
    if (plan->target->groups) {
        launch->traversal = plan->bins ? TRAVERSAL_GROUP_BINS : TRAVERSAL_GROUP_ROWS;
        size_group_rows(plan, across_runs, most_parts, launch, j);
    } else {
        launch->traversal = TRAVERSAL_SLICE_ROWS;
        size_slice_rows(plan, most_parts, launch, j);
        take_short_cut(plan, short_cut_of_rows(plan, launch, j), false, launch);
    }
}

static bool plan_columns(const clr_plan *plan, clr_tile *tile, i64 most_parts, clr_launch *launch,
                         job *j) {
    const i64 fold = choose_fold(plan, tile, launch->width, most_parts);
    clr_axis rows = tile->reduced_inner, columns = tile->kept_inner;
    rows = (clr_axis){rows.extent / fold, rows.x * fold, rows.y * fold, rows.index};
    columns.extent *= fold;
    set_axes(j, tile, tile->kept_outer, rows, columns);
    j->fold = (u32)fold;
    choose_features(plan, true, launch, j);
    if (tile->pairs) launch->features = (launch->features & ~FEATURE_FILTERS) | FEATURE_PAIRS;
    if (plan->finishes_pairs) launch->features |= FEATURE_TWO_STATES;
    if (plan->target->groups) {
        launch->traversal = TRAVERSAL_GROUP_COLUMNS;
        size_group_columns(plan, most_parts / fold, launch, j);
    } else {
        launch->traversal = TRAVERSAL_SLICE_COLUMNS;
        take_short_cut(plan, short_cut_of_columns(plan, launch, j), j->x.inner == 1, launch);
        size_slice_columns(plan, most_parts / fold, launch, j);
    }
    launch->parts *= fold;

    tile->reduced_inner.extent %= fold;
    tile->x_offset += rows.extent * rows.x;
    tile->y_offset += rows.extent * rows.y;
    return tile->reduced_inner.extent == 0;
}

static void plan_short(const clr_plan *plan, const clr_tile *tile, clr_launch *launch, job *j) {
    set_axes(j, tile, tile->kept_outer, tile->reduced_inner, tile->kept_inner);
    *launch = (clr_launch){.traversal = TRAVERSAL_GROUP_SHORT,
                           .rows = (int)j->middle,
                           .width = 1,
                           .groups = divide_up(j->inner, (i64)plan->group_items * SHORT_OUTPUTS),
                           .parts = 1};
    choose_features(plan, true, launch, j);
}

bool clr_plan_launch(const clr_plan *plan, clr_tile *tile, bool only_tile, i64 most_parts,
                     clr_launch *launch, job *j) {
    const bool columns = is_columns(plan, tile);
    *launch = (clr_launch){.width = choose_width(plan, tile, columns)};
    j->masked = tile->masked;
    j->mask_offset = tile->mask_offset_bytes;
    j->middle_parts = j->inner_parts = j->fold = j->team = j->abreast = 1;
    /* Each length has its own program, which few outputs are not worth. */
    const bool is_short = columns && plan->target->groups && only_tile && !tile->pairs &&
                          !plan->finishes_pairs && plan->traversal_may_finish &&
                          tile->kept_outer.extent == 1 &&
                          tile->kept_inner.extent >= GROUP_SHORT_OUTPUTS &&
                          tile->reduced_inner.extent <= GROUP_SHORT_ROW;
    if (is_short)
        plan_short(plan, tile, launch, j);
    else if (columns)
        return plan_columns(plan, tile, most_parts, launch, j);
    else
        plan_rows(plan, tile, most_parts, launch, j);
    return true;
}
