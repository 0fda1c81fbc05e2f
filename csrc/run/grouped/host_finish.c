/* How the host finishes cells: in the fast tier where it can, and else with big numbers. */
#include <string.h>

#include "kernels/grouped/cpu/vectors.h"
#include "kernels/grouped/finish.h"
#include "run/grouped/grouped.h"

void clr_do_upkeep(const upkeep_job *j, u64 *memory, const u8 *offsets, i64 share) {
    do_upkeep(j, memory, offsets, share);
}

void clr_finish_cell(const finish_job *j, const u64 *words, i64 place) {
    bool out_of_range = false;
    for (u32 k = 0; k < j->output_count; k++) {
        const output_form *out = &j->outputs[k];
        store_bits(clr_host_address(out->offset_bytes + place * TYPE_BYTES(out->type)), out->type,
                   result_of((full_cell){j, words}, out, &out_of_range));
    }
}

/* False if the item is masked out. */
static bool load_listed(const clr_strip_job *job, u32 position, u32 column, item *it) {
    const cell_form *form = &job->tile->table.form;
    const i64 row = job->order ? job->order[position] : position;
    *it = load_item(job->tile, job->memory, form->element, form->fields, row, column);
    return !is_masked_out(job->tile, job->memory, row, column);
}

void clr_redo_in_strip(const clr_strip_job *job, i64 group, u32 column) {
    tile_job tile = *job->tile;
    cell_form *form = &tile.table.form;
    const u32 first = job->starts[group], end = job->starts[group + 1];
    item it;
    u64 words[MOST_CELL_WORDS];
    extent found[OPERANDS] = {{0, 0}};
    for (u32 position = first; position < end; position++) {
        if (!load_listed(job, position, column, &it)) continue;
        for (int k = 0; k < OPERANDS; k++) extend(&found[k], it.bits[k], FLOAT_OF(form->element));
    }
    clr_narrow_cells(form, found);
    memset(words, 0, (size_t)form->words * sizeof *words);
    for (u32 position = first; position < end; position++)
        if (load_listed(job, position, column, &it)) clr_add_one(&tile, words, it);
    finish_job j = *job->finish;
    j.table.form = *form;
    clr_finish_cell(&j, words, group * job->group_step + column * job->column_step);
}

i64 clr_finish_cells(const finish_job *j, u64 *table, i64 share) {
    const clr_grouped_vectors *vectors = clr_best_vectors();
    if (vectors && clr_fast_tier_finishes(j)) {
        const u32 end = (u32)lesser((share + 1) * j->span, j->table.cells);
        return vectors->finish_cells(j, table, (u32)lesser(share * j->span, end), end);
    }
    finish_job from_first = *j;
    for (u32 k = 0; k < j->output_count; k++)
        from_first.outputs[k].offset_bytes -= j->outputs[0].offset_bytes;
    finish_cells(&from_first, table, clr_host_address(j->outputs[0].offset_bytes), share * j->span,
                 1);
    return 0;
}
