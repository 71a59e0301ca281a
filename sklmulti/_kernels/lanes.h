/* `lanes`: a few doubles side by side, with the arithmetic of a double.
 *
 * Only `total_of` mixes lanes, so a label's result does not depend on its neighbours.
 * Compilers without vector types get one lane.
 */
#ifndef SKLMULTI_LANES_H
#define SKLMULTI_LANES_H

#include <math.h>
#include <stdint.h>

/* The return type of a function that is compiled for several instruction sets, of
 * which the loader picks the widest that the CPU has. Define it above its first call:
 * clang 14 otherwise compiles it to nothing. */
#if defined(__x86_64__) && defined(__GLIBC__) && defined(__has_attribute)
#if __has_attribute(target_clones)
#if !defined(__clang__) && __GNUC__ >= 12 /* these levels add fused multiply-adds */
#define CLONES "arch=x86-64-v4", "arch=x86-64-v3", "default"
#else
#define CLONES "avx512f", "avx2", "default"
#endif
#define dispatched __attribute__((target_clones(CLONES))) void
#define has_avx512() __builtin_cpu_supports("avx512f")
#endif
#endif
#ifndef dispatched
#define dispatched void
#define has_avx512() 0
#endif

/* exp(-LARGEST_DECAY) is still a normal number, with room for a small factor. */
#define LARGEST_DECAY 500.0

#if defined(__GNUC__)

/* GCC moves vectors that are wider than the CPU's through memory, which is five times
 * slower: 4 lanes suit AVX2, and a module that is built with 8 needs AVX-512. */
#ifndef N_LANES
#define N_LANES 4
#endif
typedef double lanes __attribute__((vector_size(8 * N_LANES), aligned(8)));
typedef uint64_t lane_bits __attribute__((vector_size(8 * N_LANES)));

/* These are macros because clang refuses to pass a vector by value between functions
 * of different instruction sets, even if the call is inlined. */
#define splat(x) ((double)(x) - (lanes){0})
#define decay(x) ({ lanes decayed = (x); decay_in_place(&decayed); decayed; })
/* So many floats from memory. */
#define widen(floats) ({ \
    lanes wide; \
    for (int k = 0; k < N_LANES; k++) wide[k] = (floats)[k]; \
    wide; \
})
/* The sum of the lanes. */
#define total_of(x) ({ \
    lanes parts = (x); \
    double sum = (parts[0] + parts[2]) + (parts[1] + parts[3]); \
    for (int k = 4; k < N_LANES; k += 4) \
        sum += (parts[k] + parts[k + 2]) + (parts[k + 1] + parts[k + 3]); \
    sum; \
})
/* By masks, as GCC would compare wide vectors one lane at a time. */
#define by_sign(x, if_negative, otherwise) ({ \
    lane_bits sign_mask = -((lane_bits)(x) >> 63); \
    (lanes)((sign_mask & (lane_bits)(if_negative)) \
        | (~sign_mask & (lane_bits)(otherwise))); \
})

/* `singles`: eight floats side by side. */
#define N_SINGLES 8
typedef float singles __attribute__((vector_size(4 * N_SINGLES), aligned(4)));
#define splat_single(x) ((float)(x) - (singles){0})
/* Each compiler makes one instruction of its own spelling, and many of the other's. */
#if defined(__clang__)
#define choose_singles(a, comparison, b) ({ \
    singles first = (a), second = (b); \
    lane_mask mask = first comparison second; \
    (singles)((mask & (lane_mask)first) | (~mask & (lane_mask)second)); \
})
typedef int32_t lane_mask __attribute__((vector_size(4 * N_SINGLES)));
#else
#define choose_singles(a, comparison, b) ({ \
    union { singles all; float at[N_SINGLES]; } x = {a}, y = {b}, chosen; \
    _Pragma("GCC unroll 1") for (int k = 0; k < N_SINGLES; k++) \
        chosen.at[k] = x.at[k] comparison y.at[k] ? x.at[k] : y.at[k]; \
    chosen.all; \
})
#endif
#define larger(a, b) choose_singles(a, >, b)
#define smaller(a, b) choose_singles(a, <, b)
#define any_single(x) ({ \
    typedef uint64_t words __attribute__((vector_size(4 * N_SINGLES))); \
    words bits = (words)(x); \
    (bits[0] | bits[1] | bits[2] | bits[3]) != 0; \
})

/* exp(-x) for x >= 0, as 2^k exp(r) with |r| <= log(2) / 2, to about 1e-15. */
static inline __attribute__((always_inline)) void decay_in_place(lanes *value) {
    const double rounder = 0x1.8p52; /* adding it leaves an integer in the low bits */
    lanes x = by_sign(*value - LARGEST_DECAY, *value, splat(LARGEST_DECAY));
    lanes shifted = rounder - x * 1.4426950408889634, k = shifted - rounder;
    lanes r = (-x - k * 0x1.62e42feep-1) - k * 0x1.a39ef35793c76p-33;
    /* Taylor's series in independent groups, which the CPU overlaps. */
    lanes r2 = r * r, r4 = r2 * r2;
    lanes low = (1.0 + r) + r2 * (1.0 / 2 + r * (1.0 / 6));
    lanes mid = (1.0 / 24 + r * (1.0 / 120)) + r2 * (1.0 / 720 + r * (1.0 / 5040));
    lanes high = (1.0 / 40320 + r * (1.0 / 362880))
        + r2 * (1.0 / 3628800 + r * (1.0 / 39916800)) + r4 * (1.0 / 479001600);
    lanes series = low + r4 * (mid + r4 * high);
    *value = (lanes)((lane_bits)series + ((lane_bits)shifted << 52));
}

#else

#undef N_LANES
#define N_LANES 1
typedef double lanes;

#define splat(x) ((double)(x))
#define widen(floats) ((double)*(floats))
#define total_of(x) (x)
#define decay(x) exp(-fmin(x, LARGEST_DECAY))
#define N_SINGLES 1
typedef float singles;
#define splat_single(x) ((float)(x))
#define larger(a, b) fmaxf(a, b)
#define smaller(a, b) fminf(a, b)
#define any_single(x) ((x) != 0)
#define by_sign(x, if_negative, otherwise) (signbit(x) ? (if_negative) : (otherwise))

#endif

/* x, or if its lanes belong `together`, their sum in each. */
#define pooled(x, together) ((together) ? splat(total_of(x)) : (x))

#endif
