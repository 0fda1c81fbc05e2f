/* Brings elements, masks and labels of any layout into a thread's cache. */
#include <string.h>

#include "run/host_copy.h"
#include "run/select/host.h"

/* Adds the dimensions of a box, whose positions lie `step_bytes` apart in the target. */
static void extend(copy_job *copy, const clr_box *box, int operand, i64 step_bytes) {
    for (const clr_dimension *at = box->at; at < box->at + box->count; step_bytes *= at++->extent) {
        const int last = copy->dimensions - 1;
        copy->items *= at->extent;
        if (at->extent == 1) continue;
        if (last >= 0 && at->stride[operand] == copy->from_stride[last] * copy->extent[last] &&
            step_bytes == copy->to_stride[last] * copy->extent[last]) {
            copy->extent[last] *= at->extent;
            continue;
        }
        copy->extent[last + 1] = at->extent;
        copy->from_stride[last + 1] = at->stride[operand];
        copy->to_stride[copy->dimensions++] = step_bytes;
    }
}

static void take_box(const clr_dimensions *dimensions, i64 first, i64 end, clr_box *box) {
    clr_take_box(dimensions, first, (clr_box_limits){end - first, CLR_BOX_DIMENSIONS, INT64_MAX},
                 box);
}

/* Makes a dense tile of one array, by copies like `plain`. Returns where it is: at `to`, or in
 * place if it is one run of the right values. */
static const void *load(const clr_selection *s, int operand, clr_range columns, clr_range rows,
                        const copy_job *plain, void *to) {
    const i64 bytes = TYPE_BYTES(plain->to_type);
    const i64 column_step = s->columns_are_inner ? bytes : bytes * rows.count;
    const i64 row_step = s->columns_are_inner ? bytes * columns.count : bytes;
    const bool changes =
        plain->action != COPY_VALUE || plain->from_swapped || plain->from_type != plain->to_type;
    clr_box across, down;
    for (i64 column = 0; column < columns.count; column += across.items) {
        take_box(&s->columns, columns.first + column, clr_end_of(columns), &across);
        for (i64 row = 0; row < rows.count; row += down.items) {
            take_box(&s->rows, rows.first + row, clr_end_of(rows), &down);
            copy_job copy = *plain;
            copy.from_offset += across.offset[operand] + down.offset[operand];
            copy.to_offset = column * column_step + row * row_step;
            if (s->columns_are_inner) extend(&copy, &across, operand, column_step);
            extend(&copy, &down, operand, row_step);
            if (!s->columns_are_inner) extend(&copy, &across, operand, column_step);
            if (!changes && copy.items == columns.count * rows.count && copy.dimensions == 1 &&
                copy.from_stride[0] == bytes && copy.from_offset % bytes == 0)
                return clr_host_address(copy.from_offset);
            clr_copy_on_host(&copy, to);
        }
    }
    return to;
}

static copy_job copy_of(const clr_array *array, int to_type) {
    return (copy_job){.from_offset = array->at.offset_bytes,
                      .items = 1,
                      .from_type = array->dtype.type,
                      .via_type = to_type,
                      .to_type = to_type,
                      .from_swapped = array->dtype.swapped};
}

static clr_status make_room(const clr_host_selection *host, const clr_selection *s,
                            clr_selector *own, i64 columns, i64 rows, clr_error *error) {
    const i64 bytes = host->key_bytes,
              pitch = s->columns_are_inner ? padded_pitch(rows, bytes) : rows;
    CLR_TRY(clr_grow(&own->keys, columns * rows * bytes + KEYS_PADDING_BYTES, error));
    CLR_TRY(clr_grow(&own->spare, columns * pitch * bytes + KEYS_PADDING_BYTES, error));
    return clr_has_array(s, CLR_MASK) ? clr_grow(&own->keeps, columns * rows + 1, error) : CLR_OK;
}

/* Where elements wait to become keys. */
static u8 *room_for_elements(const clr_selection *s, const clr_selector *own) {
    return TYPE_BYTES(s->arrays[CLR_X].dtype.type) < 4 ? own->spare.start : own->keys.start;
}

static unsigned make_keys(const clr_host_selection *host, const clr_selection *s, clr_selector *own,
                          const void *elements, i64 count, bool skip_nan) {
    if (!s->are_keys) {
        const u8 *keeps = clr_has_array(s, CLR_MASK) ? own->keeps.start : NULL;
        return host->loops->make_keys(own->keys.start, elements, keeps, count, s->wanted.type,
                                      skip_nan);
    }
    if (elements != own->keys.start)
        memcpy(own->keys.start, elements, (size_t)(count * host->key_bytes));
    return s->has_marks ? KEYS_HAVE_MARKS : 0;
}

clr_status clr_load_keys(clr_host_selection *host, const clr_selection *s, clr_selector *own,
                         clr_range columns, clr_range rows, bool skip_nan, unsigned *flags,
                         clr_error *error) {
    CLR_TRY(make_room(host, s, own, columns.count, rows.count, error));
    for (int k = 0; k < 2 && clr_has_array(s, CLR_MASK + k); k++) {
        copy_job copy = copy_of(&s->arrays[CLR_MASK + k], TYPE_BOOL);
        copy.action = s->mask_keeps[k] ? COPY_KEEP_TRUE : COPY_KEEP_FALSE;
        copy.refine = k;
        load(s, CLR_MASK + k, columns, rows, &copy, own->keeps.start);
    }
    const copy_job copy = copy_of(&s->arrays[CLR_X], s->arrays[CLR_X].dtype.type);
    const void *elements = load(s, CLR_X, columns, rows, &copy, room_for_elements(s, own));
    *flags = make_keys(host, s, own, elements, columns.count * rows.count, skip_nan);
    if (*flags & ~host->flags) host->flags |= *flags;
    return CLR_OK;
}

clr_status clr_load_sample(clr_host_selection *host, const clr_selection *s, clr_selector *own,
                           i64 column, clr_range rows, i64 count, unsigned *flags,
                           clr_error *error) {
    CLR_TRY(make_room(host, s, own, 1, count, error));
    const clr_dtype dtype = s->arrays[CLR_X].dtype;
    const clr_dimension *line = s->rows.at;
    bool is_line = s->rows.count == 1;
    for (int k = 0; k < CLR_ARRAYS; k++) is_line &= !s->rows.seams[k];
    clr_box across, down;
    take_box(&s->columns, column, column + 1, &across);
    i64 first[CLR_ARRAYS];
    for (int k = 0; k < CLR_ARRAYS; k++) first[k] = s->arrays[k].at.offset_bytes + across.offset[k];

    u8 *elements = room_for_elements(s, own), *keeps = own->keeps.start;
    const i64 step = rows.count / count;
    u64 noise = (u64)rows.first;
    for (i64 k = 0; k < count; k++) {
        noise = noise * 0x5851f42d4c957f2dU + 0x14057b7ef767814fU;
        const i64 row = rows.first + k * step + k * (rows.count % count) / count +
                        (i64)product_high(noise, (u64)step);
        if (!is_line) take_box(&s->rows, row, row + 1, &down);
#define ADDRESS(of)                                                                                \
    clr_host_address(first[of] + (is_line ? row * line->stride[of] : down.offset[of]))
        store_bits(elements + k * TYPE_BYTES(dtype.type), dtype.type,
                   load_element(ADDRESS(CLR_X), dtype.type, dtype.swapped));
        for (int mask = 0; mask < 2 && clr_has_array(s, CLR_MASK + mask); mask++)
            keeps[k] =
                (*ADDRESS(CLR_MASK + mask) != 0) == s->mask_keeps[mask] && (!mask || keeps[k]);
#undef ADDRESS
    }
    *flags = make_keys(host, s, own, elements, count, s->wanted.skip_nan);
    return CLR_OK;
}

clr_status clr_load_labels(const clr_selection *s, clr_selector *own, clr_range rows,
                           const i64 **labels, clr_error *error) {
    CLR_TRY(clr_grow(&own->labels, rows.count * (i64)sizeof(i64), error));
    i64 *made = own->labels.start;
    *labels = made;
    if (clr_has_array(s, CLR_ROW_LABELS)) {
        const copy_job copy = copy_of(&s->arrays[CLR_ROW_LABELS], TYPE_I64);
        *labels = load(s, CLR_ROW_LABELS, (clr_range){0, 1}, rows, &copy, made);
        return CLR_OK;
    }
    i64 group = clr_group_from(s, rows.first) - 1;
    for (i64 k = 0; k < rows.count; made[k++] = group)
        while (group < s->groups && clr_first_row(s, group + 1) <= rows.first + k) group++;
    return CLR_OK;
}

i64 clr_tile_columns(const clr_host_selection *host, const clr_selection *s, i64 rows) {
    rows = greater(rows, 1);
    i64 columns = host->tile_items / rows;
    if (s->columns_are_inner) {
        const i64 run = SELECT_RUN_BYTES / host->key_bytes, line = 64 / host->key_bytes;
        columns = lesser(greater(columns, run), host->largest_tile_items / greater(rows, 2 * line));
        if (columns > line && columns < s->columns.items) columns -= columns % line;
    }
    return lesser(greater(columns, 1), s->columns.items);
}
