/* The kernels in portable C. kernels.h says what each computes. */
#include <math.h>

#include "kernels.h"

static void log_sums(const double *values, const double *weights, ptrdiff_t n, double origin,
                     double scale, double centre, double bet, tt_sums *out)
{
    tt_sums sums = {0, 0, 0};
    for (ptrdiff_t i = 0; i < n; i++) {
        double weight = weights ? weights[i] : 1;
        double excess = (values[i] - origin) * scale - centre;
        double ratio = excess / (1 + bet * excess);
        sums.logs += weight * log1p(bet * excess);
        sums.first += weight * ratio;
        sums.second += weight * ratio * ratio;
    }
    *out = sums;
}

static void describe(const double *values, ptrdiff_t n, double scale, tt_description *out)
{
    tt_description found = {values[0], values[0], 0, 0};
    for (ptrdiff_t i = 0; i < n; i++) {
        double shifted = (values[i] - values[0]) * scale;
        found.least = values[i] < found.least ? values[i] : found.least;
        found.most = values[i] > found.most ? values[i] : found.most;
        found.sum += shifted;
        found.sum_squares += shifted * shifted;
    }
    *out = found;
}

static void add_to_panel(tt_panel *panel, double z, double weight)
{
    double power = weight;
    panel->count += weight;
    for (int k = 0; k < TT_N_MOMENTS; k++) {
        power *= z;
        double owed = power + panel->carries[k];
        double total = panel->moments[k] + owed;
        panel->carries[k] = owed - (total - panel->moments[k]);
        panel->moments[k] = total;
    }
}

static void add_all_to_panel(tt_panel *panel, const double *z, double *weights, ptrdiff_t n)
{
    for (ptrdiff_t i = 0; i < n; i++)
        add_to_panel(panel, z[i], weights[i]);
}

/* The sums for e = z and bet = -ratio, from the moments alone. */
static void panel_sums(const tt_panel *panel, double ratio, tt_sums *out)
{
    tt_sums sums = {0, 0, 0};
    for (int k = TT_N_MOMENTS; k >= 1; k--) {
        sums.logs = sums.logs * ratio + panel->moments[k - 1] / k;
        sums.first = sums.first * ratio + panel->moments[k - 1];
        sums.second = sums.second * ratio + panel->moments[k] * k;
    }
    sums.logs *= -ratio;
    *out = sums;
}

static void add_bet_sums(const tt_cluster *cluster, const double *bets, ptrdiff_t n, double *logs,
                         double *first, double *second)
{
    /* A sample's d is the centre's times (1 - ratio z). Its e / d is then the centre's plus
     * stretch * z / (1 - ratio z). */
    const tt_cluster c = *cluster;
    for (ptrdiff_t i = 0; i < n; i++) {
        double inverse = 1 / (1 + bets[i] * c.excess), central = c.excess * inverse;
        double stretch = c.half_width * inverse * inverse;
        tt_sums series = {0, 0, 0};
        if (c.panel)
            panel_sums(c.panel, -bets[i] * c.half_width * inverse, &series);
        logs[i] += c.count * log1p(bets[i] * c.excess) + series.logs;
        first[i] += c.count * central + stretch * series.first;
        second[i] += c.count * central * central
                     + stretch * (2 * central * series.first + stretch * series.second);
    }
}

static void add_cluster_sums(const tt_cluster *clusters, ptrdiff_t n, double bet, tt_sums *out)
{
    for (ptrdiff_t i = 0; i < n; i++)
        add_bet_sums(clusters + i, &bet, 1, &out->logs, &out->first, &out->second);
}

static double score_bounds(const double *slopes, const double *offsets, const double *penalties,
                           ptrdiff_t n, const tt_envelope *envelope, double *out)
{
    const tt_envelope e = *envelope;
    double least = INFINITY;
    for (ptrdiff_t i = 0; i < n; i++) {
        double s = slopes[i], bend = e.quadratic + s * (e.cubic + s * e.quartic);
        double cost = offsets[i] + s * (e.linear - s * bend);
        out[i] = penalties[i] + (s <= e.limit && cost > 0 ? cost : 0);
        least = out[i] < least ? out[i] : least;
    }
    return least;
}

static double minimum(const double *values, ptrdiff_t n)
{
    double least = INFINITY;
    for (ptrdiff_t i = 0; i < n; i++)
        least = values[i] < least ? values[i] : least;
    return least;
}

static ptrdiff_t select_at_most(const double *values, ptrdiff_t n, double level, ptrdiff_t *out)
{
    ptrdiff_t n_selected = 0;
    for (ptrdiff_t i = 0; i < n; i++)
        if (values[i] <= level)
            out[n_selected++] = i;
    return n_selected;
}

static void grow(double *wealth, const double *bets, ptrdiff_t n, double gain, double least,
                 double most)
{
    for (ptrdiff_t i = 0; i < n; i++) {
        double grown = wealth[i] * (1 + bets[i] * gain);
        wealth[i] = grown > most ? most : grown > least ? grown : 0;
    }
}

static double floored_sum(double *values, ptrdiff_t n, double least)
{
    double sum = 0;
    for (ptrdiff_t i = 0; i < n; i++)
        sum += values[i] = least > values[i] ? least : values[i];
    return sum;
}

static double triple_dot(const double *x, const double *y, const double *z, ptrdiff_t n)
{
    double sum = 0;
    for (ptrdiff_t i = 0; i < n; i++)
        sum += x[i] * y[i] * z[i];
    return sum;
}

static void mix(double *values, const double *log_priors, const double *slopes,
                const double *curvatures, ptrdiff_t n, tt_curve *out)
{
    double top = -INFINITY, total = 0, slope = 0, curvature = 0;
    for (ptrdiff_t i = 0; i < n; i++) {
        values[i] += log_priors[i];
        top = values[i] > top ? values[i] : top;
    }
    for (ptrdiff_t i = 0; i < n; i++)
        total += values[i] = values[i] - top > -TT_NEGLIGIBLE ? exp(values[i] - top) : 0;
    /* A term with no share may have infinite derivatives. */
    for (ptrdiff_t i = 0; i < n; i++)
        if (values[i]) {
            values[i] /= total;
            slope += values[i] * slopes[i];
        }
    for (ptrdiff_t i = 0; i < n; i++)
        if (values[i])
            curvature += values[i] * (curvatures[i] + (slopes[i] - slope) * (slopes[i] - slope));
    *out = (tt_curve){top + log(total), slope, curvature};
}

static inline uint64_t rotated(uint64_t word, int n)
{
    return word << n | word >> (64 - n);
}

/* Uniform on [1, 2). */
static inline double next_mantissa(tt_lanes *lanes, int lane)
{
    uint64_t(*s)[4] = lanes->words;
    uint64_t bits = rotated(s[0][lane] + s[3][lane], 23) + s[0][lane], shifted = s[1][lane] << 17;
    s[2][lane] ^= s[0][lane];
    s[3][lane] ^= s[1][lane];
    s[1][lane] ^= s[2][lane];
    s[0][lane] ^= s[3][lane];
    s[2][lane] ^= shifted;
    s[3][lane] = rotated(s[3][lane], 45);
    return 1 + (double)(int64_t)(bits >> 12) / 4503599627370496.0;
}

static void normals(tt_lanes *lanes, double *out, ptrdiff_t n)
{
    for (ptrdiff_t i = 0; i < n; i += 8) {
        for (int lane = 0; lane < 4; lane++) {
            double radius = sqrt(-2 * log(2 - next_mantissa(lanes, lane)));
            double x = TT_HALF_PI * (next_mantissa(lanes, lane) - 1.5), sine = 0, cosine = 0;
            for (int k = 0; k < TT_N_TERMS; k++) {
                sine = sine * (x * x) + tt_sine[k];
                cosine = cosine * (x * x) + tt_cosine[k];
            }
            sine *= x;
            /* The angle is doubled twice, to go round the whole circle. */
            double s = 2 * sine * cosine, c = 1 - 2 * sine * sine;
            out[i + lane] = radius * 2 * s * c;
            out[i + lane + 4] = radius * (1 - 2 * s * s);
        }
    }
}

static void propose_masses(tt_parts *parts, ptrdiff_t n)
{
    for (ptrdiff_t i = 0; i < n; i++) {
        double d = parts->counts[i] - 1.0 / 3, root = 1 + parts->masses[i] / sqrt(9 * d);
        double y = root - 1, series = y * (1 - y * (0.5 - y * (1.0 / 3)));
        parts->masses[i] = d * root * root * root;
        parts->losses[i] = root > 0 ? 3 * d * (series - log(root)) : INFINITY;
    }
}

/* The score is convex or concave, so its mean is between its value and its chord at the mean. */
static void bracket_parts(tt_parts *parts, ptrdiff_t n, double bet, double point)
{
    for (ptrdiff_t i = 0; i < n; i++) {
        double first = parts->firsts[i], last = parts->lasts[i], share = 1 / parts->counts[i];
        double mean = parts->sums[i] * share;
        mean = mean < first ? first : mean > last ? last : mean;
        double last_factor = 1 + bet * (last - point);
        double ends = parts->masses[i] / ((1 + bet * (first - point)) * last_factor);
        double on_chord = ends * ((first - point) * last_factor + (mean - first));
        double at_mean = parts->masses[i] * (mean - point) / (1 + bet * (mean - point));
        double width = ends * (last - first);
        parts->least[i] = at_mean < on_chord ? at_mean : on_chord;
        parts->most[i] = at_mean < on_chord ? on_chord : at_mean;
        parts->variances[i] = 0.25 * share * width * width;
    }
}

const tt_kernels tt_scalar_kernels = {
    "scalar", log_sums, describe, add_to_panel, add_all_to_panel, add_bet_sums, add_cluster_sums,
    score_bounds, minimum, select_at_most, grow, floored_sum, triple_dot, mix, normals,
    propose_masses, bracket_parts,
};
