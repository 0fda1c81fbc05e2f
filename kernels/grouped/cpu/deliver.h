/* From moments to the host's results. */
#ifndef CLR_KERNELS_GROUPED_CPU_DELIVER_H
#define CLR_KERNELS_GROUPED_CPU_DELIVER_H

#include "kernels/grouped/cpu/loads.h"
#include "kernels/grouped/moments.h"

/* Stores each output of `lanes` lanes, `step` places apart. Returns those that are still due. */
OUTLINE unsigned deliver_moments(const moments *s, const finish_job *j, i64 place, i64 step,
                                 int lanes) {
    longs unproven = SPLAT(i64, 0);
    for (u32 k = 0; k < j->output_count; k++) {
        const output_form *out = &j->outputs[k];
        const int bytes = TYPE_BYTES(out->type);
        const ulongs bits = prove(s, j, out, &unproven);
        u8 *at = (u8 *)(size_t)out->offset_bytes + place * bytes; /* NOLINT(*-int-to-ptr) */
        if (lanes == LANES && step == 1 && bytes == 8)
            STORE(u64, bits, at);
        else if (lanes == LANES && step == 1 && bytes == 4)
            STORE(u32, CONVERT(u32, bits), at);
        else
            for (int lane = 0; lane < lanes; lane++)
                store_bits(at + lane * step * bytes, out->type, bits[lane]);
    }
    unsigned due = 0;
    if (ANY(unproven))
        for (int lane = 0; lane < lanes; lane++) due |= (unsigned)(unproven[lane] & 1) << lane;
    return due;
}

#endif
