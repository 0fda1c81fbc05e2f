/* Running sums and moving windows. A work-item has one item, of one lane.
 *
 * PROGRAM is one of four kinds. The last two also define HAS_WINDOW, as 0 or 1.
 *
 *   SCAN_GENERAL    serves every job of its STATE and its FIELDS, which it defines.
 *   SCAN_REGULAR    serves fixed windows and running sums of one operand, for its STATE.
 *   SCAN_COMMON     takes short cuts and shares loads, for one STATISTIC of plain, unmasked
 *                   elements that have the results' type, ELEMENT.
 *   SCAN_RESCALED   is a second pass of the fast tier, over the segments with unproven entries.
 *                   Only its states have a scale, which would cost the others registers. They
 *                   never subtract, so a huge term leaves no error behind. */
#define LANES 1
#define CLR_BIG_DIGITS CLR_WIDE_DIGITS
#include "kernels/base/portable.h"

/* A work-item that is alone in its group needs no barriers, and so can leave the kernel's own
 * function, which PoCL compiles three times. */
#if GROUP == 1
#undef barrier
#undef get_local_id
#define barrier(fence) ((void)0)
#define get_local_id(dimension) 0
#define OUTLINE_IF_ALONE OUTLINE
#else
#define OUTLINE_IF_ALONE INLINE
#endif

#include "kernels/scan/items.h"

/* Tells the compiler what the macros say of the job. */
INLINE void specialise(scan_job *j) {
#if IS_COMMON
    j->type = j->via_type = j->result_type = ELEMENT;
    j->statistic = STATISTIC;
    j->plain = 1;
    j->swapped = j->masked = 0;
#elif IS_RESCALED && !HAS_WINDOW
    j->via_type = j->result_type = TYPE_F64;
    j->statistic = FORMULA_SUM;
#endif
#if IS_COMMON || IS_RESCALED
    if (HAS_WINDOW)
        j->skip_nan = 1, j->carries = 0;
    else
        j->window = 0;
#endif
}

/* The fast tier writes its `notes`. The exact tier counts there the entries that it redoes. */
OUTLINE_IF_ALONE void scan_and_note(scan_job j, scan_memories m, GLOBAL u64 *notes, i64 worker) {
    specialise(&j);
    const i64 item = j.first_item + worker;
#if !IS_COMMON
    if (item >= j.end_item) return;
#endif
    bool took_short_cut = false;
    m.took_short_cut = &took_short_cut;
    const i64 marks = scan_items(&j, &m, item);
#if IS_COMMON
    barrier(CLK_LOCAL_MEM_FENCE); /* Without it, PoCL 3.1 loses the marks of most work-items. */
#endif
#if STATE_HAS(STATE, FAST_TIER)
    if (!mode_is_standard(j.one)) notes[NOTE_ODD_MODE] = j.note_tag;
    if (marks) notes[NOTE_UNPROVEN] = j.note_tag;
    if (took_short_cut && item < SCAN_NOTED_ITEMS) notes[NOTE_SHORT_CUT] = j.note_tag;
#else
    if (marks) atomic_add((GLOBAL u32 *)notes, (u32)marks);
#endif
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
scan(SCAN_INPUT_PARAMETERS, GLOBAL const u8 *carries, GLOBAL u64 *nodes, GLOBAL u8 *out,
     GLOBAL u64 *notes, const scan_job j) {
#if IS_COMMON
    SHARED scan_stage shared; /* Work-items past the last item repeat it, and help to load. */
    local scan_stage *stage = &shared;
#else
    local struct scan_stage *stage = NULL;
#endif
    RETURN_UNLESS_DUE(notes, j.guard_tag);
    const scan_memories m = {SCAN_INPUTS, (GLOBAL const scan_carry *)carries, nodes, out, NULL,
                             stage};
    scan_and_note(j, m, notes, (i64)get_global_id(0));
}
