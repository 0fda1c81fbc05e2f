#include "plan/kernel_set.h"

#include "kernels/base/builds_host.h"
#include "plan/pretend.h"

clr_isa clr_best_isa(void) {
#ifdef __x86_64__
    /* Every processor with AVX2 and FMA has F16C too. */
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
        return CLR_AVX512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return CLR_AVX2;
#endif
    return CLR_BASELINE;
}

clr_isa clr_host_isa(void) { return (clr_isa)lesser(clr_best_isa(), clr_pretence.host_isa); }

bool clr_type_holds(int wider, int type) {
    if (wider == type || type == TYPE_BOOL) return true;
    if (TYPE_BYTES(wider) <= TYPE_BYTES(type)) return false;
    if (TYPE_IS_FLOAT(wider)) return true;
    return !TYPE_IS_FLOAT(type) && (TYPE_IS_SIGNED_INTEGER(wider) || !TYPE_IS_SIGNED_INTEGER(type));
}

bool clr_kernel_set_reads(const clr_kernel_set *set, int type) {
    if (set->element == type) return true;
    if (TYPE_BYTES(set->element) != TYPE_BYTES(type) || TYPE_IS_FLOAT(set->element) ||
        TYPE_IS_FLOAT(type) || set->element == TYPE_BOOL)
        return false;
    /* Any nonzero byte is true, and so is the greatest of them. */
    if (STATE_HAS(set->state, NARROW_LANES))
        return type == TYPE_BOOL && TYPE_IS_UNSIGNED(set->element);
    return STATE_HAS(set->state, SIGN_BLIND) ||
           (STATE_HAS(set->state, WRAPS) && TYPE_BYTES(type) == 8);
}

static const clr_kernel_set *search(int state, int type, bool as_float) {
    for (const clr_build *build = clr_reduce_builds;; build++) {
        build = clr_find_build(build, state, CLR_ANY);
        const clr_kernel_set *set = build->kernel_set;
        if (!set) return NULL;
        const bool changes_kind = TYPE_IS_FLOAT(set->element) && !TYPE_IS_FLOAT(type);
        if (changes_kind && (!as_float || set->element == TYPE_F16)) continue;
        if (clr_kernel_set_reads(set, type) || clr_type_holds(set->element, type)) return set;
    }
}

/* A search would be a tenth of a small call. */
const clr_kernel_set *clr_kernel_set_for(int state, int type, bool as_float) {
    static const clr_kernel_set *_Atomic found[CLR_ISAS][STATES][TYPE_NUMBERS][2];
    if (state < 0) return NULL;
    const clr_kernel_set *_Atomic *known = &found[clr_host_isa()][state][type][as_float];
    if (!*known) *known = search(state, type, as_float);
    return *known;
}
