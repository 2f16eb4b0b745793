"""The transportation cost W between two bounded arms.

With v = span - u, W is the maximum over s >= 0, s u <= high_weight and s v <= low_weight of

    high_weight mean log(1 + s (y - u) / high_weight)
    + low_weight mean log(1 + s (y' - v) / low_weight)

which is concave in (s, s u). docs/mathematics.rst has the proof and the error bounds.
"""

from libc.math cimport fabs, fmax, fmin

from .brent cimport brent_minimum
from toptwo._core.support.common cimport clip, set_costless
from toptwo._core.support.kernels cimport Sums
from .kinf cimport kinf_brent
from .view cimport view_sums

cdef enum:
    MAX_ITERATIONS = 200
    MAX_HALVINGS = 40

# A step that changes no factor by more than this fraction needs no line search.
cdef double SMALL_CHANGE = 0.25
# A start from a guess stays this far from the logarithm's pole, near which rounding spoils a step.
cdef double LEAST_FIRST_FACTOR = 1e-3

cdef struct Guess:
    double slope
    double point

cdef struct Iterate:
    double slope
    double point
    double value
    Sums high  # .logs is the arm's term of the value; the others are means over its samples
    Sums low

cdef struct Model:
    # The quadratic model in the step (ds, dq), which leads to s + ds and u + dq / (s + ds).
    double rise_s
    double rise_q
    double bend_ss
    double bend_sq
    double bend_qq

cdef struct Step:
    double ds
    double dq
    double gain  # what the model predicts


cdef inline void average(
    const View* view, double weight, double centre, double slope, Sums* out
) noexcept nogil:
    cdef double share = 1 / view.count
    view_sums(view, centre, slope / weight, out)
    out.logs *= weight * share
    out.first *= share
    out.second *= share


cdef inline void evaluate(const Problem* p, double slope, double u, Iterate* out) noexcept nogil:
    out.slope, out.point = slope, u
    average(&p.high, p.high_weight, u, slope, &out.high)
    average(&p.low, p.low_weight, p.span - u, slope, &out.low)
    out.value = out.high.logs + out.low.logs


cdef inline double feasible_slope(
    const View* view, double weight, double centre, double slope, double least_factor
) noexcept nogil:
    # At the optimum no factor is below 1 / count, so a start need not go nearer zero.
    least_factor = max(least_factor, 0.5 / view.count)
    if slope * centre > weight:
        slope = weight / centre
    if slope * (centre - view.least) > weight * (1 - least_factor):
        slope = weight * (1 - least_factor) / (centre - view.least)
    return slope


cdef inline void start_at(
    const Problem* p, double slope, double u, double least_factor, Iterate* out
) noexcept nogil:
    slope = feasible_slope(&p.high, p.high_weight, u, slope, least_factor)
    evaluate(p, feasible_slope(&p.low, p.low_weight, p.span - u, slope, least_factor), u, out)


cdef inline Guess gaussian_guess(const Problem* p) noexcept nogil:
    # The solution for normal arms, with variances widened so that it exists for constant samples.
    cdef double high_spread = (p.high.variance + p.gap * p.gap) / p.high_weight
    cdef double low_spread = (p.low.variance + p.gap * p.gap) / p.low_weight
    cdef double slope = p.gap / (high_spread + low_spread)
    return Guess(slope, p.high.mean - slope * high_spread)


cdef inline void add_to_model(
    const Sums* sums, double weight, double slope, double sign, Model* model
) noexcept nogil:
    cdef double share = 1 / weight, bet = slope * share
    cdef double cross = sums.first - bet * sums.second
    model.rise_s += sums.first
    model.rise_q += sign * bet * sums.first
    model.bend_ss += sums.second * share
    model.bend_sq -= sign * cross * share
    model.bend_qq += (1 - bet * (sums.first + cross)) * share


cdef inline Step model_step(const Model* m, double ds, double dq) noexcept nogil:
    return Step(ds, dq, ds * (m.rise_s - 0.5 * m.bend_ss * ds - m.bend_sq * dq)
                + dq * (m.rise_q - 0.5 * m.bend_qq * dq))


cdef inline Step best_on_face(
    const Model* m, double offset, double tilt, double corner
) noexcept nogil:
    # Along dq = offset + tilt ds, as far as the corner where the two faces meet.
    cdef double rise = m.rise_s + tilt * m.rise_q - offset * (m.bend_sq + tilt * m.bend_qq)
    cdef double bend = m.bend_ss + tilt * (2 * m.bend_sq + tilt * m.bend_qq)
    cdef double ds = rise / bend if rise < corner * bend and bend > 0 else corner
    return model_step(m, ds, offset + tilt * ds)


cdef inline Step newton_step(const Problem* p, const Iterate* at) noexcept nogil:
    # The model's maximum over the feasible set.
    cdef Model m = Model(0, 0, 0, 0, 0)
    add_to_model(&at.high, p.high_weight, at.slope, 1, &m)
    add_to_model(&at.low, p.low_weight, at.slope, -1, &m)
    cdef double u = at.point, v = p.span - at.point, ds, dq
    cdef double high_room = p.high_weight - at.slope * u, low_room = p.low_weight - at.slope * v
    cdef double determinant = m.bend_ss * m.bend_qq - m.bend_sq * m.bend_sq
    if determinant > 0:
        ds = (m.rise_s * m.bend_qq - m.rise_q * m.bend_sq) / determinant
        dq = (m.rise_q * m.bend_ss - m.rise_s * m.bend_sq) / determinant
        if u * ds + dq <= high_room and v * ds - dq <= low_room:
            return model_step(&m, ds, dq)
    cdef double corner = (high_room + low_room) / p.span
    cdef Step high_face = best_on_face(&m, high_room, -u, corner)
    cdef Step low_face = best_on_face(&m, -low_room, v, corner)
    return high_face if high_face.gain > low_face.gain else low_face


cdef inline void widen_changes(
    const View* view, double weight, double centre, double slope, double ds, double dq,
    double* fall, double* change,
) noexcept nogil:
    # A factor's relative change is monotone in y, so the extreme samples bound them all.
    cdef double least = view.least - centre, most = view.most - centre
    cdef double first = (ds * least - dq) / (weight + slope * least)
    cdef double last = (ds * most - dq) / (weight + slope * most)
    fall[0] = max(fall[0], -min(first, last))
    change[0] = max(change[0], fabs(first), fabs(last))


cdef bint line_search(
    const Problem* p, Iterate* at, Step step, double fall, double change
) noexcept nogil:
    # No factor, nor the slope, may lose more than nine tenths.
    cdef double fraction = 0.9 / max(0.9, fall, -step.ds / at.slope), slope
    cdef Iterate trial
    cdef int _
    for _ in range(MAX_HALVINGS):
        slope = at.slope + fraction * step.ds
        evaluate(p, slope, at.point + fraction * step.dq / slope, &trial)
        if trial.value > at.value + 0.1 * fraction * step.gain or fraction * change <= SMALL_CHANGE:
            at[0] = trial
            return True
        fraction *= 0.5
    return False


cdef void cost_newton(const Problem* p, double tolerance, Pair* pair) noexcept nogil:
    cdef Iterate at
    cdef Step step
    cdef Guess guess = gaussian_guess(p)
    cdef double fall, change, error, allowed
    cdef int _
    # New samples move the solution about as much as they move the normal guess. So the start is the
    # new guess, corrected by the error that the last guess had.
    if pair.slope_ratio > 0:
        start_at(p, guess.slope * pair.slope_ratio, guess.point + pair.point_offset, 0, &at)
    if not (pair.slope_ratio > 0 and at.value > 0):
        start_at(p, guess.slope, guess.point, LEAST_FIRST_FACTOR, &at)

    pair.cost = pair.slack = pair.slope_ratio = 0
    for _ in range(MAX_ITERATIONS):
        step = newton_step(p, &at)
        fall = change = 0
        widen_changes(&p.high, p.high_weight, at.point, at.slope, step.ds, step.dq,
                      &fall, &change)
        widen_changes(&p.low, p.low_weight, p.span - at.point, at.slope, step.ds, -step.dq,
                      &fall, &change)
        allowed = tolerance * max(1, at.value)
        if change <= SMALL_CHANGE and at.slope + step.ds > 0:
            # W is within `error` of the model's maximum.
            error = change * max(step.gain, 0)
            if 2 * error <= allowed:
                pair.cost, pair.slack = at.value + max(step.gain, 0) - error, 2 * error
                pair.slope_ratio = (at.slope + step.ds) / guess.slope
                pair.point_offset = at.point + step.dq / (at.slope + step.ds) - guess.point
                break
        elif change <= SMALL_CHANGE and step.gain <= allowed:
            break  # the gap is rounding error
        if not (step.gain > 0 and line_search(p, &at, step, fall, change)):
            break

    if max(pair.cost, at.value) > 0:
        pair.cost = max(pair.cost, at.value)
        pair.slope, pair.point = at.slope, at.point
        pair.high_part, pair.low_part = at.high.logs, at.low.logs
    else:
        set_costless(pair, p.high.mean)


cdef struct Search:
    const Problem* problem
    Pair* pair


cdef double cost_at(double fraction, void* context) except? -1 nogil:
    # The fraction runs over the points u at which both terms are finite and neither is flat.
    cdef const Problem* p = (<Search*>context).problem
    cdef Pair* pair = (<Search*>context).pair
    cdef double u = fraction * min(p.high.mean, p.span), bet
    cdef double v = (1 - fraction) * min(p.low.mean, p.span)  # span - u, without the cancellation
    u += (1 - fraction) * max(p.span - p.low.mean, 0)
    v += fraction * max(p.span - p.high.mean, 0)
    pair.point = u
    pair.high_part = p.high_weight * kinf_brent(&p.high, u, &bet)
    pair.low_part = p.low_weight * kinf_brent(&p.low, v, &bet)
    return pair.high_part + pair.low_part


cdef int cost_nested_brent(const Problem* problem, Pair* pair) except -1 nogil:
    cdef Search search = Search(problem, pair)
    cdef double fraction
    cdef double found = brent_minimum(cost_at, &search, &fraction)

    # A search can only overstate a minimum. Between any two of five points around it, the convex
    # function stays above the chords on either side, extended.
    cdef double spacing = 1e-7 * max(min(fraction, 1 - fraction), 2e-6), floor
    cdef double first = clip(fraction - 2 * spacing, 0, 1 - 4 * spacing)
    cdef double values[5]
    cdef int i
    for i in range(5):
        values[i] = cost_at(min(first + i * spacing, 1), &search)
    for i in range(4):
        floor = 0
        if i > 0:
            floor = fmax(floor, fmin(values[i], 2 * values[i] - values[i - 1]))
        if i < 3:
            floor = fmax(floor, fmin(values[i + 1], 2 * values[i + 1] - values[i + 2]))
        found = min(found, floor)
    cost_at(fraction, &search)
    pair.cost, pair.slack, pair.slope = found, 0, 0
    return 0
