/* The kernels with AVX2 and FMA. kernels.h says what each computes. */
#include "kernels.h"

#ifdef TT_X86_64

#include <immintrin.h>
#include <math.h>

/* Per function, so that the rest of the build runs on any x86-64. MSVC needs no permission. */
#if defined(__GNUC__) || defined(__clang__)
#define AVX2 __attribute__((target("avx2,fma")))
#else
#define AVX2
#endif

#define LOG_2 0.693147180559945309417
#define LOG_2_REST 2.3190468138462996e-17 /* what a double leaves out of it */

typedef __m256d vec;

#define splat _mm256_set1_pd
#define load _mm256_loadu_pd
#define store _mm256_storeu_pd
#define add _mm256_add_pd
#define sub _mm256_sub_pd
#define mul _mm256_mul_pd
#define mul_add _mm256_fmadd_pd

AVX2 static inline double lane_sum(vec v)
{
    __m128d pair = _mm_add_pd(_mm256_castpd256_pd128(v), _mm256_extractf128_pd(v, 1));
    return _mm_cvtsd_f64(_mm_add_sd(pair, _mm_unpackhi_pd(pair, pair)));
}

AVX2 static inline double lane_min(vec v)
{
    __m128d pair = _mm_min_pd(_mm256_castpd256_pd128(v), _mm256_extractf128_pd(v, 1));
    return _mm_cvtsd_f64(_mm_min_sd(pair, _mm_unpackhi_pd(pair, pair)));
}

/* All bits set in the first n lanes. */
AVX2 static inline __m256i first_lanes(ptrdiff_t n)
{
    return _mm256_cmpgt_epi64(_mm256_set1_epi64x(n), _mm256_setr_epi64x(0, 1, 2, 3));
}

/* Loads min(n, 4) values, with `filler` in the other lanes. */
AVX2 static inline vec load_padded(const double *values, ptrdiff_t n, vec filler)
{
    if (n >= 4)
        return load(values);
    __m256i lanes = first_lanes(n);
    return _mm256_blendv_pd(filler, _mm256_maskload_pd(values, lanes), _mm256_castsi256_pd(lanes));
}

/* Stores min(n, 4) values. */
AVX2 static inline void store_some(double *values, ptrdiff_t n, vec v)
{
    if (n >= 4)
        store(values, v);
    else
        _mm256_maskstore_pd(values, first_lanes(n), v);
}

/* Writes x > 0 as mantissa * 2^exponent, with the mantissa in [sqrt(1/2), sqrt(2)). */
AVX2 static inline vec split(vec x, vec *exponent)
{
    const __m256i sqrt_half = _mm256_set1_epi64x(0x3FE6A09E667F3BCDLL);
    const __m256i one = _mm256_castpd_si256(splat(1));
    const vec two_to_52 = splat(4503599627370496.0);
    __m256i bits = _mm256_add_epi64(_mm256_castpd_si256(x), _mm256_sub_epi64(one, sqrt_half));
    vec biased = _mm256_or_pd(_mm256_castsi256_pd(_mm256_srli_epi64(bits, 52)), two_to_52);
    *exponent = sub(biased, add(two_to_52, splat(1023)));
    bits = _mm256_and_si256(bits, _mm256_set1_epi64x(0x000FFFFFFFFFFFFFLL));
    return _mm256_castsi256_pd(_mm256_add_epi64(bits, sqrt_half));
}

/* log m = 2 atanh(f) with f = (m - 1) / (m + 1). As f^2 < 0.03, ten terms reach rounding. */
AVX2 static inline vec logarithm(vec x)
{
    vec exponent, mantissa = split(x, &exponent);
    vec f = _mm256_div_pd(sub(mantissa, splat(1)), add(mantissa, splat(1)));
    vec f2 = mul(f, f), f4 = mul(f2, f2);
    vec even = splat(2.0 / 17), odd = splat(2.0 / 19);
    for (int k = 13; k >= 1; k -= 4) {
        even = mul_add(even, f4, splat(2.0 / k));
        odd = mul_add(odd, f4, splat(2.0 / (k + 2)));
    }
    return mul_add(exponent, splat(LOG_2), mul(f, mul_add(odd, f2, even)));
}

/* Adds sixteen unweighted values at a time, with one division and one split for each four vectors.
 * Returns how many it took: none, if a product of four factors might overflow. */
AVX2 static ptrdiff_t add_sixteens(const double *values, ptrdiff_t n, vec origin, vec scale,
                                   vec centre, vec bet, tt_sums *out)
{
    const vec zero = splat(0), one = splat(1);
    vec first = zero, second = zero, product = one, exponents = zero, largest = zero, exponent;
    ptrdiff_t i = 0;
    for (; i + 16 <= n; i += 16) {
        vec e[4], d[4];
        for (int k = 0; k < 4; k++) {
            e[k] = sub(mul(sub(load(values + i + 4 * k), origin), scale), centre);
            d[k] = add(one, mul(e[k], bet));
        }
        vec left = mul(d[0], d[1]), right = mul(d[2], d[3]), all = mul(left, right);
        vec inverse = _mm256_div_pd(one, all);
        vec over_left = mul(right, inverse), over_right = mul(left, inverse);
        vec r0 = mul(e[0], mul(d[1], over_left)), r1 = mul(e[1], mul(d[0], over_left));
        vec r2 = mul(e[2], mul(d[3], over_right)), r3 = mul(e[3], mul(d[2], over_right));
        first = add(first, add(add(r0, r1), add(r2, r3)));
        second = add(second, add(mul_add(r0, r0, mul(r1, r1)), mul_add(r2, r2, mul(r3, r3))));
        largest = _mm256_max_pd(largest, all);
        product = split(mul(product, all), &exponent);
        exponents = add(exponents, exponent);
    }
    if (lane_sum(largest) > 1e300)
        return 0;
    out->logs = lane_sum(mul_add(exponents, splat(LOG_2), logarithm(product)));
    out->first = lane_sum(first);
    out->second = lane_sum(second);
    return i;
}

AVX2 static void log_sums(const double *values, const double *weights, ptrdiff_t n, double origin,
                          double scale, double centre, double bet, tt_sums *out)
{
    const vec zero = splat(0), one = splat(1);
    vec logs = zero, first = zero, second = zero, product = one, exponents = zero;
    tt_sums head = {0, 0, 0};
    ptrdiff_t i = 0;
    if (!weights && n >= 64)
        i = add_sixteens(values, n, splat(origin), splat(scale), splat(centre), splat(bet), &head);
    for (; i < n; i += 4) {
        vec shifted = sub(load_padded(values + i, n - i, zero), splat(origin));
        vec excess = sub(mul(shifted, splat(scale)), splat(centre));
        if (n - i < 4)
            excess = _mm256_and_pd(excess, _mm256_castsi256_pd(first_lanes(n - i)));
        vec gain = mul(excess, splat(bet)), factor = add(one, gain);
        vec inverse = _mm256_div_pd(one, factor), ratio = mul(excess, inverse), weighted = ratio;
        if (weights) {
            vec weight = load_padded(weights + i, n - i, zero);
            vec lost = sub(gain, sub(factor, one)); /* what 1 + gain rounded away */
            logs = mul_add(weight, mul_add(lost, inverse, logarithm(factor)), logs);
            weighted = mul(weight, ratio);
        } else {
            /* One logarithm serves the whole product; its exponent is kept apart. */
            vec exponent;
            product = mul(product, split(factor, &exponent));
            exponents = add(exponents, exponent);
            if (i % 4096 == 0) { /* 1024 mantissas multiply to within 2^+-512 */
                product = split(product, &exponent);
                exponents = add(exponents, exponent);
            }
        }
        first = add(first, weighted);
        second = mul_add(weighted, ratio, second);
    }
    if (!weights)
        logs = mul_add(exponents, splat(LOG_2), logarithm(product));
    out->logs = head.logs + lane_sum(logs);
    out->first = head.first + lane_sum(first);
    out->second = head.second + lane_sum(second);
}

AVX2 static void describe(const double *values, ptrdiff_t n, double scale, tt_description *out)
{
    const vec origin = splat(values[0]);
    vec least = origin, most = origin, sum = splat(0), sum_squares = splat(0);
    ptrdiff_t i = 0;
    for (; i + 8 <= n; i += 8) { /* two at a time, which halves the chains of dependent steps */
        vec x = load(values + i), y = load(values + i + 4);
        least = _mm256_min_pd(_mm256_min_pd(x, y), least);
        most = _mm256_max_pd(_mm256_max_pd(x, y), most);
        x = mul(sub(x, origin), splat(scale));
        y = mul(sub(y, origin), splat(scale));
        sum = add(sum, add(x, y));
        sum_squares = add(sum_squares, mul_add(x, x, mul(y, y)));
    }
    for (; i < n; i += 4) {
        vec value = load_padded(values + i, n - i, origin);
        vec shifted = mul(sub(value, origin), splat(scale));
        least = _mm256_min_pd(value, least);
        most = _mm256_max_pd(value, most);
        sum = add(sum, shifted);
        sum_squares = mul_add(shifted, shifted, sum_squares);
    }
    out->least = lane_min(least);
    out->most = -lane_min(sub(splat(0), most));
    out->sum = lane_sum(sum);
    out->sum_squares = lane_sum(sum_squares);
}

AVX2 static inline void add_to_moments(tt_panel *panel, int k, vec terms)
{
    vec before = load(panel->moments + k);
    vec owed = add(terms, load(panel->carries + k));
    vec total = add(before, owed);
    store(panel->carries + k, sub(owed, sub(total, before)));
    store(panel->moments + k, total);
}

AVX2 static void add_to_panel(tt_panel *panel, double z, double weight)
{
    const double z2 = z * z, z4 = z2 * z2;
    vec powers = mul(splat(weight), _mm256_setr_pd(z, z2, z2 * z, z4));
    panel->count += weight;
    for (int k = 0; k < TT_N_MOMENTS; k += 4) {
        add_to_moments(panel, k, powers);
        powers = mul(powers, splat(z4));
    }
}

AVX2 static void add_all_to_panel(tt_panel *panel, const double *z, double *weights, ptrdiff_t n)
{
    vec count = splat(0);
    for (ptrdiff_t i = 0; i < n; i += 4)
        count = add(count, load(weights + i));
    panel->count += lane_sum(count);
    for (int k = 0; k < TT_N_MOMENTS; k += 4) { /* a weight is now its own times z^k */
        vec a = splat(0), b = a, c = a, d = a;
        for (ptrdiff_t i = 0; i < n; i += 4) {
            vec x = load(z + i), x2 = mul(x, x), weight = load(weights + i);
            vec second = mul(weight, x2), fourth = mul(second, x2);
            a = mul_add(weight, x, a);
            b = add(b, second);
            c = mul_add(second, x, c);
            d = add(d, fourth);
            store(weights + i, fourth);
        }
        vec sums = _mm256_setr_pd(lane_sum(a), lane_sum(b), lane_sum(c), lane_sum(d));
        add_to_moments(panel, k, sums);
    }
}

/* One bet's series, each still to be added up over the lanes. */
AVX2 static inline void one_series(const tt_panel *panel, double ratio, vec sums[3])
{
    const double r2 = ratio * ratio;
    const vec r4 = splat(r2 * r2), powers = _mm256_setr_pd(1, ratio, r2, r2 * ratio);
    vec logs = splat(0), first = splat(0), second = splat(0);
    for (int k = TT_N_MOMENTS - 4; k >= 0; k -= 4) {
        vec orders = _mm256_setr_pd(k + 1, k + 2, k + 3, k + 4);
        vec inverses = _mm256_setr_pd(1.0 / (k + 1), 1.0 / (k + 2), 1.0 / (k + 3), 1.0 / (k + 4));
        vec moments = load(panel->moments + k);
        logs = mul_add(logs, r4, mul(moments, inverses));
        first = mul_add(first, r4, moments);
        second = mul_add(second, r4, mul(load(panel->moments + k + 1), orders));
    }
    sums[0] = mul(logs, mul(powers, splat(-ratio)));
    sums[1] = mul(first, powers);
    sums[2] = mul(second, powers);
}

AVX2 static void add_cluster_sums(const tt_cluster *clusters, ptrdiff_t n, double bet,
                                  tt_sums *out)
{
    /* The centres share one division and one logarithm. */
    static const tt_cluster empty = {NULL, 0, 0, 0};
    const tt_cluster *a = clusters, *b = n > 1 ? a + 1 : &empty;
    const tt_cluster *c = n > 2 ? a + 2 : &empty, *d = n > 3 ? a + 3 : &empty;
    const vec one = splat(1), count = _mm256_setr_pd(a->count, b->count, c->count, d->count);
    const vec excess = _mm256_setr_pd(a->excess, b->excess, c->excess, d->excess);
    vec gain = mul(splat(bet), excess), factor = add(one, gain);
    vec inverse = _mm256_div_pd(one, factor), central = mul(excess, inverse);
    vec log_factor = mul_add(sub(gain, sub(factor, one)), inverse, logarithm(factor));
    vec logs = splat(0), first = mul(count, central), second = mul(first, central), series[3];
    double inverses[4];
    store(inverses, inverse);
    for (ptrdiff_t i = 0; i < n; i++) {
        if (!clusters[i].panel)
            continue;
        const double reach = clusters[i].half_width * inverses[i], stretch = reach * inverses[i];
        one_series(clusters[i].panel, -bet * reach, series);
        vec linear = mul(splat(stretch), series[1]);
        logs = add(logs, series[0]);
        first = add(first, linear);
        second = mul_add(splat(2 * clusters[i].excess * inverses[i]), linear, second);
        second = mul_add(splat(stretch * stretch), series[2], second);
    }
    out->logs += lane_sum(mul_add(count, log_factor, logs));
    out->first += lane_sum(first);
    out->second += lane_sum(second);
}

/* The series of four bets. Most bets are tiny, and need only its first few terms. */
AVX2 static inline void four_series(const tt_panel *panel, vec ratio, vec sums[3])
{
    static const double inverses[TT_N_MOMENTS] = {
        1,        1.0 / 2,  1.0 / 3,  1.0 / 4,  1.0 / 5,  1.0 / 6,  1.0 / 7,  1.0 / 8,  1.0 / 9,
        1.0 / 10, 1.0 / 11, 1.0 / 12, 1.0 / 13, 1.0 / 14, 1.0 / 15, 1.0 / 16, 1.0 / 17, 1.0 / 18,
        1.0 / 19, 1.0 / 20, 1.0 / 21, 1.0 / 22, 1.0 / 23, 1.0 / 24, 1.0 / 25, 1.0 / 26, 1.0 / 27,
        1.0 / 28,
    };
    const double largest = -lane_min(ratio), squared = largest * largest;
    int k = 1;
    for (double rest = panel->count * squared; rest > 1e-15 && k < TT_N_MOMENTS - 1; k += 2)
        rest *= squared;
    for (; k >= 0; k--) {
        sums[0] = mul_add(sums[0], ratio, splat(panel->moments[k] * inverses[k]));
        sums[1] = mul_add(sums[1], ratio, splat(panel->moments[k]));
        sums[2] = mul_add(sums[2], ratio, splat(panel->moments[k + 1] * (k + 1)));
    }
    sums[0] = mul(sums[0], sub(splat(0), ratio));
}

AVX2 static inline void add_some(double *values, ptrdiff_t n, vec v)
{
    store_some(values, n, add(load_padded(values, n, v), v));
}

AVX2 static void add_bet_sums(const tt_cluster *cluster, const double *bets, ptrdiff_t n,
                              double *logs, double *first, double *second)
{
    const vec zero = splat(0), one = splat(1), count = splat(cluster->count);
    const vec excess = splat(cluster->excess), half_width = splat(cluster->half_width);
    for (ptrdiff_t i = 0; i < n; i += 4) {
        vec bet = load_padded(bets + i, n - i, zero), gain = mul(bet, excess);
        vec factor = add(one, gain), inverse = _mm256_div_pd(one, factor);
        vec log_factor = mul_add(sub(gain, sub(factor, one)), inverse, logarithm(factor));
        vec central = mul(excess, inverse), reach = mul(half_width, inverse);
        vec series[3] = {zero, zero, zero};
        if (cluster->panel)
            four_series(cluster->panel, sub(zero, mul(bet, reach)), series);
        vec stretch = mul(reach, inverse), linear = mul(stretch, series[1]);
        vec sum = mul_add(count, central, linear);
        add_some(logs + i, n - i, mul_add(count, log_factor, series[0]));
        add_some(first + i, n - i, sum);
        add_some(second + i, n - i,
                 mul_add(central, add(sum, linear), mul(mul(stretch, stretch), series[2])));
    }
}

AVX2 static double score_bounds(const double *slopes, const double *offsets,
                                const double *penalties, ptrdiff_t n, const tt_envelope *envelope,
                                double *out)
{
    const vec linear = splat(envelope->linear), quadratic = splat(envelope->quadratic);
    const vec cubic = splat(envelope->cubic), limit = splat(envelope->limit), zero = splat(0);
    const vec quartic = splat(envelope->quartic);
    vec least = splat(INFINITY);
    for (ptrdiff_t i = 0; i < n; i += 4) {
        vec s = load_padded(slopes + i, n - i, zero);
        vec cost = mul_add(s, quartic, cubic);
        cost = _mm256_fnmadd_pd(s, mul_add(s, cost, quadratic), linear);
        cost = _mm256_max_pd(mul_add(s, cost, load_padded(offsets + i, n - i, zero)), zero);
        cost = _mm256_and_pd(cost, _mm256_cmp_pd(s, limit, _CMP_LE_OQ));
        vec bound = add(cost, load_padded(penalties + i, n - i, splat(INFINITY)));
        store_some(out + i, n - i, bound);
        least = _mm256_min_pd(bound, least);
    }
    return lane_min(least);
}

AVX2 static double minimum(const double *values, ptrdiff_t n)
{
    vec least = splat(INFINITY);
    for (ptrdiff_t i = 0; i < n; i += 4)
        least = _mm256_min_pd(load_padded(values + i, n - i, least), least);
    return lane_min(least);
}

AVX2 static ptrdiff_t select_at_most(const double *values, ptrdiff_t n, double level,
                                     ptrdiff_t *out)
{
    ptrdiff_t n_selected = 0;
    for (ptrdiff_t start = 0; start < n; start += 8) {
        for (; start + 32 < n; start += 32) { /* with many arms, few are selected */
            vec least = load(values + start);
            for (int k = 4; k < 32; k += 4)
                least = _mm256_min_pd(load(values + start + k), least);
            if (_mm256_movemask_pd(_mm256_cmp_pd(least, splat(level), _CMP_LE_OQ)))
                break;
        }
        if (start + 8 <= n) {
            vec least = _mm256_min_pd(load(values + start), load(values + start + 4));
            if (!_mm256_movemask_pd(_mm256_cmp_pd(least, splat(level), _CMP_LE_OQ)))
                continue;
        }
        for (ptrdiff_t i = start; i < start + 8 && i < n; i++) {
            out[n_selected] = i;
            n_selected += values[i] <= level;
        }
    }
    return n_selected;
}

AVX2 static void grow(double *wealth, const double *bets, ptrdiff_t n, double gain, double least,
                      double most)
{
    ptrdiff_t i = 0;
    for (; i + 4 <= n; i += 4) {
        vec grown = mul(load(wealth + i), add(splat(1), mul(load(bets + i), splat(gain))));
        grown = _mm256_and_pd(grown, _mm256_cmp_pd(grown, splat(least), _CMP_GT_OQ));
        store(wealth + i, _mm256_min_pd(grown, splat(most)));
    }
    for (; i < n; i++) {
        double grown = wealth[i] * (1 + bets[i] * gain);
        wealth[i] = grown > most ? most : grown > least ? grown : 0;
    }
}

AVX2 static double floored_sum(double *values, ptrdiff_t n, double least)
{
    vec sum = splat(0);
    ptrdiff_t i = 0;
    for (; i + 4 <= n; i += 4) {
        vec value = _mm256_max_pd(splat(least), load(values + i));
        store(values + i, value);
        sum = add(sum, value);
    }
    double total = lane_sum(sum);
    for (; i < n; i++)
        total += values[i] = least > values[i] ? least : values[i];
    return total;
}

AVX2 static double triple_dot(const double *x, const double *y, const double *z, ptrdiff_t n)
{
    vec sum = splat(0);
    ptrdiff_t i = 0;
    for (; i + 4 <= n; i += 4)
        sum = mul_add(mul(load(x + i), load(y + i)), load(z + i), sum);
    double total = lane_sum(sum);
    for (; i < n; i++)
        total += x[i] * y[i] * z[i];
    return total;
}

/* exp x = 2^k exp r with |r| < 0.35, where thirteen terms reach rounding. Needs |x| < 700. */
AVX2 static inline vec exponential(vec x)
{
    static const double terms[] = {1.0 / 479001600, 1.0 / 39916800, 1.0 / 3628800, 1.0 / 362880,
                                   1.0 / 40320,     1.0 / 5040,     1.0 / 720,     1.0 / 120,
                                   1.0 / 24,        1.0 / 6,        0.5,           1, 1};
    const vec rounder = splat(6755399441055744.0 + 1023); /* leaves k + 1023 in the low bits */
    vec shifted = mul_add(x, splat(1 / LOG_2), rounder), k = sub(shifted, rounder);
    vec r = mul_add(k, splat(-LOG_2_REST), mul_add(k, splat(-LOG_2), x)), sum = splat(terms[0]);
    for (int i = 1; i < 13; i++)
        sum = mul_add(sum, r, splat(terms[i]));
    return mul(sum, _mm256_castsi256_pd(_mm256_slli_epi64(_mm256_castpd_si256(shifted), 52)));
}

AVX2 static void mix(double *values, const double *log_priors, const double *slopes,
                     const double *curvatures, ptrdiff_t n, tt_curve *out)
{
    const vec zero = splat(0), nothing = splat(-INFINITY), least = splat(-TT_NEGLIGIBLE);
    vec top = nothing, total = zero, slope = zero, curvature = zero;
    for (ptrdiff_t i = 0; i < n; i += 4) {
        vec x = add(load_padded(values + i, n - i, nothing),
                    load_padded(log_priors + i, n - i, zero));
        store_some(values + i, n - i, x);
        top = _mm256_max_pd(x, top);
    }
    const double highest = -lane_min(sub(zero, top));
    for (ptrdiff_t i = 0; i < n; i += 4) {
        vec x = sub(load_padded(values + i, n - i, nothing), splat(highest));
        vec kept = _mm256_cmp_pd(x, least, _CMP_GT_OQ);
        vec term = _mm256_and_pd(exponential(_mm256_max_pd(x, least)), kept);
        store_some(values + i, n - i, term);
        total = add(total, term);
        slope = mul_add(term, _mm256_and_pd(load_padded(slopes + i, n - i, zero), kept), slope);
    }
    const double sum = lane_sum(total), scale = 1 / sum, mean_slope = lane_sum(slope) * scale;
    for (ptrdiff_t i = 0; i < n; i += 4) {
        vec term = load_padded(values + i, n - i, zero);
        vec kept = _mm256_cmp_pd(term, zero, _CMP_GT_OQ);
        vec share = _mm256_and_pd(mul(term, splat(scale)), kept);
        vec apart = sub(load_padded(slopes + i, n - i, zero), splat(mean_slope));
        vec bend = mul_add(apart, apart, load_padded(curvatures + i, n - i, zero));
        store_some(values + i, n - i, share);
        curvature = mul_add(share, _mm256_and_pd(bend, kept), curvature);
    }
    *out = (tt_curve){highest + log(sum), mean_slope, lane_sum(curvature)};
}

#define rotated(x, n) _mm256_or_si256(_mm256_slli_epi64(x, n), _mm256_srli_epi64(x, 64 - n))

AVX2 static inline vec next_mantissas(__m256i s[4])
{
    __m256i sum = _mm256_add_epi64(s[0], s[3]), shifted = _mm256_slli_epi64(s[1], 17);
    __m256i bits = _mm256_add_epi64(rotated(sum, 23), s[0]);
    s[2] = _mm256_xor_si256(s[2], s[0]);
    s[3] = _mm256_xor_si256(s[3], s[1]);
    s[1] = _mm256_xor_si256(s[1], s[2]);
    s[0] = _mm256_xor_si256(s[0], s[3]);
    s[2] = _mm256_xor_si256(s[2], shifted);
    s[3] = rotated(s[3], 45);
    return _mm256_or_pd(_mm256_castsi256_pd(_mm256_srli_epi64(bits, 12)), splat(1));
}

AVX2 static void normals(tt_lanes *lanes, double *out, ptrdiff_t n)
{
    const vec one = splat(1), two = splat(2);
    __m256i words[4];
    for (int k = 0; k < 4; k++)
        words[k] = _mm256_loadu_si256((const __m256i *)lanes->words[k]);
    for (ptrdiff_t i = 0; i < n; i += 8) {
        vec radius = _mm256_sqrt_pd(mul(splat(-2), logarithm(sub(two, next_mantissas(words)))));
        vec x = mul(splat(TT_HALF_PI), sub(next_mantissas(words), splat(1.5))), x2 = mul(x, x);
        vec sine = splat(tt_sine[0]), cosine = splat(tt_cosine[0]);
        for (int k = 1; k < TT_N_TERMS; k++) {
            sine = mul_add(sine, x2, splat(tt_sine[k]));
            cosine = mul_add(cosine, x2, splat(tt_cosine[k]));
        }
        sine = mul(sine, x);
        vec s = mul(mul(two, sine), cosine), c = _mm256_fnmadd_pd(mul(two, sine), sine, one);
        store(out + i, mul(radius, mul(mul(two, s), c)));
        store(out + i + 4, mul(radius, _mm256_fnmadd_pd(mul(two, s), s, one)));
    }
    for (int k = 0; k < 4; k++)
        _mm256_storeu_si256((__m256i *)lanes->words[k], words[k]);
}

AVX2 static void propose_masses(tt_parts *parts, ptrdiff_t n)
{
    const vec one = splat(1), third = splat(1.0 / 3);
    for (ptrdiff_t i = 0; i < n; i += 4) {
        vec d = sub(load(parts->counts + i), third), spread = _mm256_sqrt_pd(mul(splat(9), d));
        vec root = add(one, _mm256_div_pd(load(parts->masses + i), spread)), y = sub(root, one);
        vec series = mul(y, _mm256_fnmadd_pd(y, _mm256_fnmadd_pd(y, third, splat(0.5)), one));
        vec loss = mul(mul(splat(3), d), sub(series, logarithm(root)));
        vec is_positive = _mm256_cmp_pd(root, splat(0), _CMP_GT_OQ);
        store(parts->masses + i, mul(mul(d, root), mul(root, root)));
        store(parts->losses + i, _mm256_blendv_pd(splat(INFINITY), loss, is_positive));
    }
}

AVX2 static void bracket_parts(tt_parts *parts, ptrdiff_t n, double bet, double point)
{
    const vec one = splat(1), bets = splat(bet), points = splat(point);
    for (ptrdiff_t i = 0; i < n; i += 4) {
        vec first = load(parts->firsts + i), last = load(parts->lasts + i);
        vec mass = load(parts->masses + i), share = _mm256_div_pd(one, load(parts->counts + i));
        vec mean = _mm256_min_pd(_mm256_max_pd(mul(load(parts->sums + i), share), first), last);
        vec lowest = sub(first, points), excess = sub(mean, points);
        vec last_factor = mul_add(bets, sub(last, points), one);
        vec ends = _mm256_div_pd(mass, mul(mul_add(bets, lowest, one), last_factor));
        vec on_chord = mul(ends, mul_add(lowest, last_factor, sub(mean, first)));
        vec at_mean = _mm256_div_pd(mul(mass, excess), mul_add(bets, excess, one));
        vec width = mul(ends, sub(last, first));
        store(parts->least + i, _mm256_min_pd(at_mean, on_chord));
        store(parts->most + i, _mm256_max_pd(at_mean, on_chord));
        store(parts->variances + i, mul(mul(splat(0.25), share), mul(width, width)));
    }
}

const tt_kernels tt_avx2_kernels = {
    "avx2", log_sums, describe, add_to_panel, add_all_to_panel, add_bet_sums, add_cluster_sums,
    score_bounds, minimum, select_at_most, grow, floored_sum, triple_dot, mix, normals,
    propose_masses, bracket_parts,
};

#endif
