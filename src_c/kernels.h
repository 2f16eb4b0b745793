/* The vector kernels. Each has a scalar twin, which defines it; the two round differently. */
#ifndef TOPTWO_KERNELS_H
#define TOPTWO_KERNELS_H

#include <stddef.h>
#include <stdint.h>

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

/* A function at one point. */
typedef struct {
    double value, slope, curvature;
} tt_curve;

/* A term whose log is this far under the largest is lost in the rounding of their sum. */
#define TT_NEGLIGIBLE 45

/* Four xoshiro256++ generators (Blackman and Vigna, 2021), side by side. */
typedef struct {
    uint64_t words[4][4]; /* by word, then by generator */
} tt_lanes;

/* The series of sin(x) / x and cos(x) in x^2, last term first. They reach rounding to pi / 4. */
#define TT_N_TERMS 9
static const double tt_sine[TT_N_TERMS] = {
    1 / 355687428096e3, -1 / 1307674368e3, 1 / 62270208e2, -1 / 399168e2, 1 / 362880.0,
    -1 / 5040.0,        1 / 120.0,         -1 / 6.0,       1,
};
static const double tt_cosine[TT_N_TERMS] = {
    1 / 20922789888e3, -1 / 871782912e2, 1 / 4790016e2, -1 / 36288e2, 1 / 40320.0,
    -1 / 720.0,        1 / 24.0,         -1 / 2.0,      1,
};
#define TT_HALF_PI 1.57079632679489661923

/* Blocks of sorted samples, each with a random mass. The arrays are padded to whole eights. */
#define TT_MOST_PARTS 64
typedef struct {
    double counts[TT_MOST_PARTS], sums[TT_MOST_PARTS], firsts[TT_MOST_PARTS], lasts[TT_MOST_PARTS];
    double masses[TT_MOST_PARTS], losses[TT_MOST_PARTS];
    double least[TT_MOST_PARTS], most[TT_MOST_PARTS], variances[TT_MOST_PARTS];
} tt_parts;

typedef struct {
    const char *name;

    /* The sums for e = (value - origin) * scale - centre. NULL weights are all 1. Needs d > 0. */
    void (*log_sums)(const double *values, const double *weights, ptrdiff_t n, double origin,
                     double scale, double centre, double bet, tt_sums *out);

    /* Needs n >= 1. */
    void (*describe)(const double *values, ptrdiff_t n, double scale, tt_description *out);

    void (*add_to_panel)(tt_panel *panel, double z, double weight);

    /* The same for n points, whose weights it overwrites. Both arrays are zero from n up to a
     * multiple of four. The points are summed plainly, so n should be a few hundred at most. */
    void (*add_all_to_panel)(tt_panel *panel, const double *z, double *weights, ptrdiff_t n);

    /* Adds a cluster's sums for each of n bets. Needs bet * half_width <= d / 3 at its centre. */
    void (*add_bet_sums)(const tt_cluster *cluster, const double *bets, ptrdiff_t n, double *logs,
                         double *first, double *second);

    /* Adds the sums of 1 <= n <= 4 clusters for one bet, with the same need. */
    void (*add_cluster_sums)(const tt_cluster *clusters, ptrdiff_t n, double bet, tt_sums *out);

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

    /* The log of the sum of exp(values + log_priors), with its derivatives from those of the
     * values. Each value is replaced by its term's share of the sum. */
    void (*mix)(double *values, const double *log_priors, const double *slopes,
                const double *curvatures, ptrdiff_t n, tt_curve *out);

    /* Writes n standard normals by the Box-Muller method, and more up to a multiple of eight. */
    void (*normals)(tt_lanes *lanes, double *out, ptrdiff_t n);

    /* Turns the standard normals in `masses` into Marsaglia and Tsang's (2000) proposals for Gammas
     * with the counts as shapes. Each is to be accepted with the chance exp(-loss). */
    void (*propose_masses)(tt_parts *parts, ptrdiff_t n);

    /* For the score (x - point) / (1 + bet * (x - point)): bounds on each part's mass times its
     * mean score, and the sub-Gaussian variance of that under a Dirichlet reweighting. */
    void (*bracket_parts)(tt_parts *parts, ptrdiff_t n, double bet, double point);
} tt_kernels;

extern const tt_kernels tt_scalar_kernels;

#if (defined(__x86_64__) || defined(_M_X64)) && !defined(_M_ARM64EC)
#define TT_X86_64 1
extern const tt_kernels tt_avx2_kernels;
#endif

/* The best kernels that this processor and operating system can run. */
const tt_kernels *tt_fastest_kernels(void);

#endif
