# What the Bounded and Bernoulli families share. There is no module behind this file.

from libc.math cimport INFINITY

from toptwo._core.bets cimport Bets, LogWealth
from toptwo._core.support.common cimport Pair, log_1p
from toptwo._core.support.kernels cimport Cluster, kernels


cdef inline double distance(double x, int role) noexcept nogil:
    # Returns the distance of x from the bound that the arm's mean is pushed towards.
    return x if role > 0 else 1 - x


cdef inline double bounded_sample_ceiling(int role, double u, double x) noexcept nogil:
    # No bet gains more than log(y / v), which is at most y / v - 1.
    cdef double y = distance(x, role), v = distance(u, role)
    return (y - v) / v if y > v else 0


cdef inline void bounded_grow_wealth(
    const Bets* bets, int role, double u, double x, double* wealth
) noexcept nogil:
    kernels.grow(wealth, bets.sizes, bets.n, distance(x, role) / distance(u, role) - 1, 0, INFINITY)


cdef inline void start_log_wealth(
    const Bets* bets, double v, double* scaled, LogWealth* out
) noexcept nogil:
    # Each sample multiplies a bet's wealth by 1 + scaled bet * (y - v), where y and v are the
    # `distance` of the sample and of u. The caller adds its kernel sums to the three arrays.
    cdef double inverse = 1 / v
    cdef int m
    for m in range(bets.n):
        scaled[m] = bets.sizes[m] * inverse
        out.values[m] = out.slopes[m] = out.curvatures[m] = 0


cdef inline void add_results(
    int n_bets, const double* scaled, double excess, double count, LogWealth* out
) noexcept nogil:
    cdef Cluster cluster = Cluster(NULL, count, excess, 0)
    kernels.add_bet_sums(&cluster, scaled, n_bets, out.values, out.slopes, out.curvatures)


cdef inline void finish_log_wealth(
    const Bets* bets, int role, double v, double count, LogWealth* out
) noexcept nogil:
    # A sample's factor can also be written 1 - bet + bet y / v. `staked` is the sum, over the
    # samples, of the last term's share of that factor.
    cdef double inverse = 1 / v, bet, stretch, staked, squares
    cdef int m
    for m in range(bets.n):
        bet = bets.sizes[m]
        stretch = (1 - bet) * bet * inverse
        staked = count * bet + stretch * out.slopes[m]
        squares = count * bet * bet + stretch * (
            2 * bet * out.slopes[m] + stretch * out.curvatures[m]
        )
        out.slopes[m] = -role * staked * inverse
        out.curvatures[m] = (2 * staked - squares) * inverse * inverse


cdef inline double dirichlet_log_acceptance(
    const Pair* tilt, double high_count, double low_count, double theta_high, double theta_low
) noexcept nogil:
    # The counts include the two bounds, which the Dirichlet sampler treats as samples.
    return (
        high_count * log_1p(tilt.slope / high_count * (theta_high - tilt.point))
        + low_count * log_1p(tilt.slope / low_count * (tilt.point - theta_low))
    )
