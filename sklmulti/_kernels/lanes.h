/* `lanes`: one double for each label of a block, with the arithmetic of a double.
 *
 * No operation mixes lanes, so a label's result does not depend on its neighbours.
 * Compilers without vector types get one lane.
 */
#ifndef SKLMULTI_LANES_H
#define SKLMULTI_LANES_H

#include <math.h>
#include <stdint.h>

/* The return type of a function that is compiled for several instruction sets, of
 * which the loader picks the widest that the CPU has. */
#if defined(__x86_64__) && defined(__GLIBC__) && defined(__has_attribute)
#if __has_attribute(target_clones) && !defined(__clang__)
#define dispatched __attribute__((target_clones("avx512f", "avx2", "default"))) void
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

/* Helpers are always inlined, so no vector is ever passed between instruction sets. */
#pragma GCC diagnostic ignored "-Wpsabi"
#define HELPER static inline __attribute__((always_inline))

/* A module may define N_LANES first. GCC moves vectors that are wider than the CPU's
 * through memory, which is five times slower: 8 lanes need AVX-512, and 4 suit AVX2. */
#ifndef N_LANES
#define N_LANES 8
#endif
typedef double lanes __attribute__((vector_size(8 * N_LANES), aligned(8)));
typedef uint64_t lane_bits __attribute__((vector_size(8 * N_LANES)));

HELPER lanes splat(double x) { return x - (lanes){0}; }

/* By masks, as GCC would compare wide vectors one lane at a time. */
HELPER lanes by_sign(lanes x, lanes if_negative, lanes otherwise) {
    lane_bits mask = -((lane_bits)x >> 63);
    return (lanes)((mask & (lane_bits)if_negative) | (~mask & (lane_bits)otherwise));
}

/* exp(-x) for x >= 0, as 2^k exp(r) with |r| <= log(2) / 2, to about 1e-15. */
HELPER lanes decay(lanes x) {
    const double rounder = 0x1.8p52; /* adding it leaves an integer in the low bits */
    x = by_sign(x - LARGEST_DECAY, x, splat(LARGEST_DECAY));
    lanes shifted = rounder - x * 1.4426950408889634, k = shifted - rounder;
    lanes r = (-x - k * 0x1.62e42feep-1) - k * 0x1.a39ef35793c76p-33;
    /* Taylor's series in independent groups, which the CPU overlaps. */
    lanes r2 = r * r, r4 = r2 * r2;
    lanes low = (1.0 + r) + r2 * (1.0 / 2 + r * (1.0 / 6));
    lanes mid = (1.0 / 24 + r * (1.0 / 120)) + r2 * (1.0 / 720 + r * (1.0 / 5040));
    lanes high = (1.0 / 40320 + r * (1.0 / 362880))
        + r2 * (1.0 / 3628800 + r * (1.0 / 39916800)) + r4 * (1.0 / 479001600);
    lanes series = low + r4 * (mid + r4 * high);
    return (lanes)((lane_bits)series + ((lane_bits)shifted << 52));
}

#else

#define HELPER static inline
#undef N_LANES
#define N_LANES 1
typedef double lanes;

HELPER lanes splat(double x) { return x; }
HELPER lanes by_sign(lanes x, lanes if_negative, lanes otherwise) {
    return signbit(x) ? if_negative : otherwise;
}
HELPER lanes decay(lanes x) { return exp(-fmin(x, LARGEST_DECAY)); }

#endif

#endif
