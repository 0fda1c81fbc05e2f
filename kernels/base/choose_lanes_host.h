/* For each host_kernels.c: defines LANES as WANTED_LANES, a power of two, or as 32 if that is less.
 * Kernels paste LANES into names, so it has to be spelt as a number. */
#ifndef CLR_KERNELS_BASE_CHOOSE_LANES_HOST_H
#define CLR_KERNELS_BASE_CHOOSE_LANES_HOST_H

#if defined FOR_SIZE || WANTED_LANES < 2
#define LANES 1
#elif WANTED_LANES == 2
#define LANES 2
#elif WANTED_LANES == 4
#define LANES 4
#elif WANTED_LANES == 8
#define LANES 8
#elif WANTED_LANES == 16
#define LANES 16
#else
#define LANES 32
#endif

#endif
