/* The vector kernels. Each has a scalar twin, which defines it; the two round differently. */
#ifndef TOPTWO_KERNELS_H
#define TOPTWO_KERNELS_H

#include <stddef.h>

/* A panel's series has ratio at most 1/3, so 28 terms leave under 1e-15 a sample. */
#define TT_N_MOMENTS 28

/* Over samples e, with d = 1 + bet * e: the sums of log d, e / d and (e / d)^2. */
typedef struct {
    double logs, first, second;
} tt_sums;

/* The sums are of (value - values[0]) * scale and its square. A NaN makes them NaN. */
typedef struct {
    double least, most, sum, sum_squares;
} tt_description;

/* Weighted power sums of points z in [-1, 1]. */
typedef struct {
    double count;
    double moments[TT_N_MOMENTS + 1]; /* moments[k] sums z^(k + 1); the last stays zero */
    double carries[TT_N_MOMENTS];     /* rounding errors still owed to the moments (Kahan) */
} tt_panel;

/* Samples around a centre: e = excess + half_width * z. With no panel, `count` of them at z = 0. */
typedef struct {
    const tt_panel *panel;
    double count, excess, half_width;
} tt_cluster;

/* s * (linear - s * (quadratic + s * (cubic + s * quartic))), valid for s <= limit. */
typedef struct {
    double linear, quadratic, cubic, quartic, limit;
} tt_envelope;

typedef struct {
    const char *name;

    /* The sums for e = (value - origin) * scale - centre. NULL weights are all 1. Needs d > 0. */
    void (*log_sums)(const double *values, const double *weights, ptrdiff_t n, double origin,
                     double scale, double centre, double bet, tt_sums *out);

    /* Needs n >= 1. */
    void (*describe)(const double *values, ptrdiff_t n, double scale, tt_description *out);

    void (*add_to_panel)(tt_panel *panel, double z, double weight);

    /* The sums for e = z and bet = -ratio, from the moments alone. Needs |ratio| <= 1/3. */
    void (*panel_sums)(const tt_panel *panel, double ratio, tt_sums *out);

    /* Adds a cluster's sums for each of n bets. Needs bet * half_width <= d / 3 at its centre. */
    void (*add_bet_sums)(const tt_cluster *cluster, const double *bets, ptrdiff_t n, double *logs,
                         double *first, double *second);

    /* out = penalty + max(0, offset + envelope(slope)); the penalty alone past the envelope's
     * limit. Returns the least of them. */
    double (*score_bounds)(const double *slopes, const double *offsets, const double *penalties,
                           ptrdiff_t n, const tt_envelope *envelope, double *out);

    double (*minimum)(const double *values, ptrdiff_t n);

    /* Writes the indices of the values <= level, in order, and returns how many. */
    ptrdiff_t (*select_at_most)(const double *values, ptrdiff_t n, double level, ptrdiff_t *out);

    /* Multiplies each wealth by 1 + bet * gain. It is then cut to `most`, or to 0 unless it is
     * above `least`. */
    void (*grow)(double *wealth, const double *bets, ptrdiff_t n, double gain, double least,
                 double most);

    /* Raises the values below `least` to it, and returns the sum. */
    double (*floored_sum)(double *values, ptrdiff_t n, double least);

    /* The sum of x * y * z. */
    double (*triple_dot)(const double *x, const double *y, const double *z, ptrdiff_t n);

    /* Replaces each x <= 0 by exp(x), or by 0 if x <= -cutoff, and returns the sum. Needs a
     * cutoff under 700. */
    double (*exponentiate)(double *values, ptrdiff_t n, double cutoff);
} tt_kernels;

extern const tt_kernels tt_scalar_kernels;

#if (defined(__x86_64__) || defined(_M_X64)) && !defined(_M_ARM64EC)
#define TT_X86_64 1
extern const tt_kernels tt_avx2_kernels;
#endif

/* The best kernels that this processor and operating system can run. */
const tt_kernels *tt_fastest_kernels(void);

#endif
