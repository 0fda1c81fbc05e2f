/* The operations of lanes.h that GCC has to be told for AVX2 and AVX-512. Left alone, it converts
 * in halves, which takes three times as long. Parsing <immintrin.h> would double the build's time.
 */
#ifndef CLR_KERNELS_REDUCE_CPU_X86_LANES_GCC_HOST_H
#define CLR_KERNELS_REDUCE_CPU_X86_LANES_GCC_HOST_H

/* The conditions are constants, so one way is left. Each use names its values afresh, since uses
 * nest. */
#define CONVERT(t, v) CONVERT_NAMED(t, v, PASTE(from_, __COUNTER__))
#define CONVERT_NAMED(t, v, from)                                                                  \
    __extension__({                                                                                \
        const __auto_type from = (v);                                                              \
        VECTOR(t) to;                                                                              \
        enum {                                                                                     \
            WHOLE = (t)0.5 == 0 && (__typeof__(from[0]))0.5 == 0,                                  \
            FROM = sizeof from[0],                                                                 \
            TO = sizeof(t),                                                                        \
            SIGNED = (__typeof__(from[0]))-1 < (__typeof__(from[0]))1,                             \
            WIDENS =                                                                               \
                TO > FROM && sizeof from >= 4 && sizeof to >= 16 && sizeof to <= REGISTER_BYTES    \
        };                                                                                         \
        if (WIDENS && (t)0.5 != 0 && (__typeof__(from[0]))0.5 != 0)                                \
            UNARY("vcvtps2pd", to, from);                                                          \
        else if (!WIDENS || !WHOLE)                                                                \
            to = __builtin_convertvector(from, VECTOR(t));                                         \
        else if (SIGNED)                                                                           \
            EXTEND("vpmovsx", to, from);                                                           \
        else                                                                                       \
            EXTEND("vpmovzx", to, from);                                                           \
        to;                                                                                        \
    })
#define UNARY(instruction, to, from) __asm__(instruction " %1, %0" : "=v"(to) : "vm"(from))
#define EXTEND(stem, to, from)                                                                     \
    do {                                                                                           \
        if (FROM == 4)                                                                             \
            UNARY(stem "dq", to, from);                                                            \
        else if (FROM == 2 && TO == 8)                                                             \
            UNARY(stem "wq", to, from);                                                            \
        else if (FROM == 2)                                                                        \
            UNARY(stem "wd", to, from);                                                            \
        else if (TO == 8)                                                                          \
            UNARY(stem "bq", to, from);                                                            \
        else if (TO == 4)                                                                          \
            UNARY(stem "bd", to, from);                                                            \
        else                                                                                       \
            UNARY(stem "bw", to, from);                                                            \
    } while (0)

#define ANY(c)                                                                                     \
    __extension__({                                                                                \
        const __auto_type truths = (c);                                                            \
        unsigned char some = 0;                                                                    \
        if (sizeof truths == 64 && REGISTER_BYTES == 64)                                           \
            __asm__("vptestmq %1, %1, %0" : "=k"(some) : "v"(truths));                             \
        else if (sizeof truths == 32 || sizeof truths == 16)                                       \
            __asm__("vptest %1, %1" : "=@ccnz"(some) : "x"(truths));                               \
        else                                                                                       \
            some = any_bit(&truths, sizeof truths);                                                \
        some != 0;                                                                                 \
    })

/* Like the comparison, the instructions for floats give `b` if either is NaN. */
#define LEAST(t, a, b) WINNER(t, "min", <, a, b)
#define GREATEST(t, a, b) WINNER(t, "max", >, a, b)
#define WINNER(t, name, op, a, b)                                                                  \
    __extension__({                                                                                \
        const VECTOR(t) pair[2] = {a, b};                                                          \
        VECTOR(t) winner;                                                                          \
        if (sizeof winner < 16 || sizeof winner > REGISTER_BYTES ||                                \
            (sizeof(t) == 8 && (t)0.5 == 0 && REGISTER_BYTES < 64))                                \
            winner = PICK(t, pair[0] op pair[1], pair[0], pair[1]);                                \
        else                                                                                       \
            __asm__(PASTE(WINNER_, t)(name) " %2, %1, %0"                                          \
                    : "=v"(winner)                                                                 \
                    : "v"(pair[0]), "vm"(pair[1]));                                                \
        winner;                                                                                    \
    })
#define WINNER_i8(name) "vp" name "sb"
#define WINNER_i16(name) "vp" name "sw"
#define WINNER_i32(name) "vp" name "sd"
#define WINNER_i64(name) "vp" name "sq"
#define WINNER_u8(name) "vp" name "ub"
#define WINNER_u16(name) "vp" name "uw"
#define WINNER_u32(name) "vp" name "ud"
#define WINNER_u64(name) "vp" name "uq"
#define WINNER_f32(name) "v" name "ps"
#define WINNER_f64(name) "v" name "pd"

#if LANES == 8
#define FUSED(a, b, c) __builtin_ia32_vfmaddpd512_mask(a, b, c, 0xff, 4 /* rounding as usual */)
#else
#define FUSED(a, b, c) __builtin_ia32_vfmaddpd256(a, b, c)
#endif
#define ROOT(v)                                                                                    \
    __extension__({                                                                                \
        VECTOR(f64) roots;                                                                         \
        UNARY("vsqrtpd", roots, v);                                                                \
        roots;                                                                                     \
    })

#endif
