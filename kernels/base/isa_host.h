/* The instruction sets that the host's loops are built for. */
#ifndef CLR_KERNELS_BASE_ISA_HOST_H
#define CLR_KERNELS_BASE_ISA_HOST_H

typedef enum { CLR_BASELINE, CLR_AVX2, CLR_AVX512, CLR_ISAS } clr_isa;

/* The best one that the host engine is to use. The program that links the loops defines it. */
clr_isa clr_host_isa(void);

#endif
