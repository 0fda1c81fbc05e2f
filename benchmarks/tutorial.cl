/* The two designs of the classic reduction tutorial, as baselines. Each work-item loads one element
 * into local memory; the group then folds its upper half onto its lower half, between barriers,
 * until one partial sum is left for the host. Inexact, and only for whole groups.
 *
 * WIDTH is 1 for the scalar design and 4 for the vector design. GROUP_ITEMS is a power of two. */
#if WIDTH == 1
typedef float element;
#define LANE_SUM(v) (v)
#else
typedef float4 element;
#define LANE_SUM(v) ((v).x + (v).y + (v).z + (v).w)
#endif

kernel void partial_sums(global const element *x, ulong items, global float *partials) {
    local element values[GROUP_ITEMS];
    const uint id = get_local_id(0);
    values[id] = x[get_global_id(0)];
    for (uint live = GROUP_ITEMS / 2; live > 0; live /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < live) values[id] += values[id + live];
    }
    if (id == 0) partials[get_group_id(0)] = LANE_SUM(values[0]);
}
