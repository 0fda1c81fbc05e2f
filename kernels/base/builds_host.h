/* The host's loops are compiled several times over, as csrc/plan/specialisations.txt says. This is
 * how a caller finds the build that suits its data and the processor. */
#ifndef CLR_KERNELS_BASE_BUILDS_HOST_H
#define CLR_KERNELS_BASE_BUILDS_HOST_H

#include "kernels/base/isa_host.h"

enum { CLR_ANY = -1 };

typedef struct {
    clr_isa isa;
    int state, element; /* or a set of fields; CLR_ANY in a family that is not specialised for it */
    const void *kernel_set; /* the family's own struct of functions */
} clr_build;

/* setup.py lists each family's builds in the order of specialisations.txt, with the better
 * instruction sets first. The last has no kernel set. */
extern const clr_build clr_reduce_builds[], clr_picks_builds[], clr_grouped_builds[],
    clr_scan_builds[], clr_general_scan_builds[], clr_lineup_builds[], clr_select_builds[],
    clr_moving_quantiles_builds[], clr_convert_builds[], clr_sheet_builds[];

/* The first build from `from` on that matches, and that the host may run; else the list's last. */
static inline const clr_build *clr_find_build(const clr_build *from, int state, int element) {
    const clr_isa isa = clr_host_isa();
    while (from->kernel_set && (from->isa > isa || (state != CLR_ANY && from->state != state) ||
                                (element != CLR_ANY && from->element != element)))
        from++;
    return from;
}

#endif
