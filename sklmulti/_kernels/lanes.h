/* Short vectors with the arithmetic of a number: `lanes` holds N_LANES doubles, and
 * `singles` holds N_SINGLES floats. A number converts to a vector that repeats it.
 *
 * These sizes are the same on every machine. A vector is made of as many of the
 * machine's registers as it takes, because compilers turn a vector type that is wider
 * than a register into slow code. Arithmetic never mixes the entries, so the result
 * in one does not depend on its neighbours.
 *
 * A pointer to a vector must be aligned to 16 bytes. `load` and `store` take any array.
 */
#ifndef SKLMULTI_LANES_H
#define SKLMULTI_LANES_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifndef N_LANES
#define N_LANES 4
#endif
#define N_SINGLES 16

#if defined(__GNUC__) && !defined(SKLMULTI_NO_GNU_VECTORS)
#define GNU_VECTORS
#endif

/* `dispatched` is the return type of a function that is compiled for several
 * instruction sets, of which the loader picks the widest that the CPU has. Define such
 * a function above its first call, or clang 14 compiles it to nothing. */
#if defined(GNU_VECTORS) && defined(__x86_64__) && defined(__GLIBC__) \
    && !defined(SKLMULTI_NO_DISPATCH)
#if __has_attribute(target_clones)
#if !defined(__clang__) && __GNUC__ >= 12 /* These levels add fused multiply-adds. */
#define CLONES "arch=x86-64-v4", "arch=x86-64-v3", "default"
#else
#define CLONES "avx512f", "avx2", "default"
#endif
#define dispatched __attribute__((target_clones(CLONES))) void
#define has_avx512() __builtin_cpu_supports("avx512f")
#define REGISTER_BYTES (8 * N_LANES) /* AVX2, or AVX-512 in a module with 8 lanes */
#endif
#endif
#ifndef dispatched
#define dispatched void
#define has_avx512() 0
#define REGISTER_BYTES 16
#endif

#ifdef __GNUC__
#define INLINED inline __attribute__((always_inline))
#pragma GCC diagnostic ignored "-Wpsabi" /* No vector is passed in a real call. */
#else
#define INLINED __forceinline
#endif

/* Define a function, or the four operators, of two vectors `a` and `b`. `apply` is a
 * macro that takes an operator's symbol and its name in the intrinsics. */
#define BINARY(Type, function, result) \
    friend INLINED Type function(const Type &a, const Type &b) { return result; }
#define BY_SIGN(Type) \
    friend INLINED Type by_sign(const Type &x, const Type &a, const Type &b)
#define OPERATOR(Type, symbol, result) \
    BINARY(Type, operator symbol, result) \
    INLINED void operator symbol##=(const Type &b) { *this = *this symbol b; }
#define OPERATORS(Type, apply) \
    OPERATOR(Type, +, apply(+, add)) OPERATOR(Type, -, apply(-, sub)) \
    OPERATOR(Type, *, apply(*, mul)) OPERATOR(Type, /, apply(/, div)) \
    INLINED Type operator-() const { return Type(-0.0f) - *this; }

/* `Register<Number>` is one register of floats or doubles. Those of doubles also have:
 *   read(p)                the next floats or doubles in memory
 *   by_sign(x, a, b)       a where the sign bit of x is set, and b elsewhere
 *   add_to_exponent(x, k)  x times 2 to the integer in the low bits of k */
#ifdef GNU_VECTORS

typedef uint64_t Bits __attribute__((vector_size(REGISTER_BYTES)));
/* This is not `const`, so GCC learns its value only after it has cloned a function.
 * Otherwise all clones would repeat a number entry by entry, as the oldest one must. */
static Bits zero_bits;

template <class Number> struct Register {
    typedef Number Raw __attribute__((vector_size(REGISTER_BYTES), aligned(16)));
    typedef Number Unaligned __attribute__((vector_size(REGISTER_BYTES), aligned(4)));
    Raw raw;
    Register() = default;
    INLINED Register(const Raw &raw) : raw(raw) {}
    INLINED Register(Number x) : raw(x - (Raw)zero_bits) {}
#define BUILT_IN(symbol, name) a.raw symbol b.raw
    OPERATORS(Register, BUILT_IN)
    BINARY(Register, larger, a.raw > b.raw ? a.raw : b.raw)
    BINARY(Register, smaller, a.raw < b.raw ? a.raw : b.raw)
    INLINED void read(const double *p) { raw = *(const Unaligned *)p; }
    INLINED void read(const float *p) {
        Raw wide = {};
        for (int k = 0; k < REGISTER_BYTES / 8; k++) wide[k] = p[k];
        raw = wide;
    }
    INLINED void write(double *p) const { *(Unaligned *)p = raw; }
    BY_SIGN(Register) {
        Bits negative = -((Bits)x.raw >> 63);
        return (Raw)((negative & (Bits)a.raw) | (~negative & (Bits)b.raw));
    }
    BINARY(Register, add_to_exponent, (Raw)((Bits)a.raw + ((Bits)b.raw << 52)))
};

#else /* MSVC has no vector types, so this uses the intrinsics of SSE2 or NEON. */

#if defined(_M_ARM64) || defined(__aarch64__)
#include <arm_neon.h>
typedef float32x4_t RawFloats;
typedef float64x2_t RawDoubles;
#define ON_FLOATS(symbol, name) v##name##q_f32(a.raw, b.raw)
#define ON_DOUBLES(symbol, name) v##name##q_f64(a.raw, b.raw)
#define repeat_float vdupq_n_f32
#define repeat_double vdupq_n_f64
#define read_floats(p) vcvt_f64_f32(vld1_f32(p))
#define read_doubles vld1q_f64
#define write_doubles vst1q_f64
#define bits_of vreinterpretq_s64_f64
#define choose_by_sign(x, a, b) vbslq_f64(vcltzq_s64(bits_of(x)), a, b)
#define add_shifted(x, k) \
    vreinterpretq_f64_s64(vaddq_s64(bits_of(x), vshlq_n_s64(bits_of(k), 52)))
#else
#include <emmintrin.h>
typedef __m128 RawFloats;
typedef __m128d RawDoubles;
#define ON_FLOATS(symbol, name) _mm_##name##_ps(a.raw, b.raw)
#define ON_DOUBLES(symbol, name) _mm_##name##_pd(a.raw, b.raw)
#define repeat_float _mm_set1_ps
#define repeat_double _mm_set1_pd
#define read_floats(p) \
    _mm_cvtps_pd(_mm_castsi128_ps(_mm_loadl_epi64((const __m128i *)p)))
#define read_doubles _mm_loadu_pd
#define write_doubles _mm_storeu_pd
#define bits_of _mm_castpd_si128
#define sign_mask(x) \
    _mm_castsi128_pd(_mm_shuffle_epi32(_mm_srai_epi32(bits_of(x), 31), 0xF5))
#define choose_by_sign(x, a, b) \
    _mm_or_pd(_mm_and_pd(sign_mask(x), a), _mm_andnot_pd(sign_mask(x), b))
#define add_shifted(x, k) \
    _mm_castsi128_pd(_mm_add_epi64(bits_of(x), _mm_slli_epi64(bits_of(k), 52)))
#endif

template <class Number> struct Register;

template <> struct Register<float> {
    RawFloats raw;
    Register() = default;
    INLINED Register(RawFloats raw) : raw(raw) {}
    INLINED Register(float x) : raw(repeat_float(x)) {}
    OPERATORS(Register, ON_FLOATS)
    BINARY(Register, larger, ON_FLOATS(>, max))
    BINARY(Register, smaller, ON_FLOATS(<, min))
};

template <> struct Register<double> {
    RawDoubles raw;
    Register() = default;
    INLINED Register(RawDoubles raw) : raw(raw) {}
    INLINED Register(double x) : raw(repeat_double(x)) {}
    OPERATORS(Register, ON_DOUBLES)
    BINARY(Register, larger, ON_DOUBLES(>, max))
    BINARY(Register, smaller, ON_DOUBLES(<, min))
    INLINED void read(const double *p) { raw = read_doubles(p); }
    INLINED void read(const float *p) { raw = read_floats(p); }
    INLINED void write(double *p) const { write_doubles(p, raw); }
    BY_SIGN(Register) {
        return choose_by_sign(x.raw, a.raw, b.raw);
    }
    BINARY(Register, add_to_exponent, add_shifted(a.raw, b.raw))
};

#endif

/* `Vector<Number, size>::Type` is a register if that has the size, or else `Halves`. */
template <class Number, int size> struct Halves;
template <class Number, int size, bool fits = size * sizeof(Number) == REGISTER_BYTES>
struct Vector { typedef Halves<Number, size> Type; };
template <class Number, int size>
struct Vector<Number, size, true> { typedef Register<Number> Type; };

template <class Number, int size> struct Halves {
    typedef typename Vector<Number, size / 2>::Type Half;
    Half low, high;
    Halves() = default;
    INLINED Halves(const Half &low, const Half &high) : low(low), high(high) {}
    INLINED Halves(Number x) : low(x), high(x) {}
#define ON_HALVES(symbol, name) Halves(a.low symbol b.low, a.high symbol b.high)
#define ON_BOTH(function) \
    BINARY(Halves, function, Halves(function(a.low, b.low), function(a.high, b.high)))
    OPERATORS(Halves, ON_HALVES)
    ON_BOTH(larger) ON_BOTH(smaller) ON_BOTH(add_to_exponent)
    template <class T>
    INLINED void read(const T *p) { low.read(p), high.read(p + size / 2); }
    INLINED void write(double *p) const { low.write(p), high.write(p + size / 2); }
    BY_SIGN(Halves) {
        return Halves(by_sign(x.low, a.low, b.low), by_sign(x.high, a.high, b.high));
    }
};

typedef Vector<double, N_LANES>::Type lanes;
typedef Vector<float, N_SINGLES>::Type singles;

/* Read or write vector number t of an array. Floats are read as doubles. */
template <class T> static INLINED lanes load(const T *array, ptrdiff_t t) {
    lanes x;
    x.read(array + t * N_LANES);
    return x;
}
static INLINED void store(double *array, ptrdiff_t t, const lanes &x) {
    x.write(array + t * N_LANES);
}

template <class V> static INLINED V magnitude(const V &x) { return larger(x, -x); }

static INLINED double total_of(const lanes &x) {
    double parts[N_LANES], total = -0.0;
    x.write(parts);
    for (int k = 0; k < N_LANES; k += 4)
        total += (parts[k] + parts[k + 2]) + (parts[k + 1] + parts[k + 3]);
    return total;
}

/* x, or if its lanes work `together` on one problem, their total in each of them. */
static INLINED lanes pooled(const lanes &x, bool together) {
    return together ? lanes(total_of(x)) : x;
}

/* Whether any entry is not zero, for a vector that has no negative entries. */
template <class Number> static INLINED bool any_nonzero(const Register<Number> &x) {
    uint64_t words[REGISTER_BYTES / 8], any = 0;
    memcpy(words, &x.raw, REGISTER_BYTES);
    for (int k = 0; k < REGISTER_BYTES / 8; k++) any |= words[k];
    return any != 0;
}
template <class Number, int size>
static INLINED bool any_nonzero(const Halves<Number, size> &x) {
    return any_nonzero(x.low + x.high);
}

/* exp(-LARGEST_DECAY) is still a normal number, with room for a small factor. */
#define LARGEST_DECAY 500.0

/* exp(-min(value, LARGEST_DECAY)) for a value >= 0, to about 1e-15. It is computed as
 * 2^k exp(r), with an integer k and |r| <= log(2) / 2. */
static INLINED lanes decay(const lanes &value) {
    const double rounder = 0x1.8p52; /* Adding it leaves an integer in the low bits. */
    lanes x = smaller(value, LARGEST_DECAY);
    lanes shifted = rounder - x * 1.4426950408889634, k = shifted - rounder;
    lanes r = (-x - k * 0x1.62e42feep-1) - k * 0x1.a39ef35793c76p-33;
    /* Taylor's series is summed in independent groups, which the CPU overlaps. */
    lanes r2 = r * r, r4 = r2 * r2;
    lanes low = (1.0 + r) + r2 * (1.0 / 2 + r * (1.0 / 6));
    lanes mid = (1.0 / 24 + r * (1.0 / 120)) + r2 * (1.0 / 720 + r * (1.0 / 5040));
    lanes high = (1.0 / 40320 + r * (1.0 / 362880))
        + r2 * (1.0 / 3628800 + r * (1.0 / 39916800)) + r4 * (1.0 / 479001600);
    return add_to_exponent(low + r4 * (mid + r4 * high), shifted);
}

#endif
