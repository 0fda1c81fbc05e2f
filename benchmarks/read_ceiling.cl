/* How fast a CPU device can read: an inexact float32 sum that does nothing else.
 *
 * Each work-item is a group of its own and takes one contiguous share, a multiple of 16 * STREAMS
 * items. It walks STREAMS parts of that share at once, since one stream leaves the prefetchers
 * partly idle. */
#define STREAMS 4

kernel void partial_sums(global const float *x, ulong items, global float *partials) {
    const ulong stream_items = items / get_global_size(0) / STREAMS;
    global const float *share = x + get_global_id(0) * STREAMS * stream_items;
    float16 sums[STREAMS] = {0};
    for (ulong at = 0; at < stream_items; at += 16) {
#pragma unroll
        for (int s = 0; s < STREAMS; s++) sums[s] += vload16(0, share + s * stream_items + at);
    }
    for (int s = 1; s < STREAMS; s++) sums[0] += sums[s];
    const float8 eight = sums[0].lo + sums[0].hi;
    partials[get_global_id(0)] = dot(eight.lo + eight.hi, (float4)1);
}
