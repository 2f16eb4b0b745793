# src_c/kernels.h documents these.
from libc.stdint cimport uint64_t


cdef extern from "kernels.h" nogil:
    ctypedef struct Sums "tt_sums":
        double logs
        double first
        double second

    ctypedef struct Description "tt_description":
        double least
        double most
        double sum
        double sum_squares

    ctypedef struct Panel "tt_panel":
        double count

    ctypedef struct Cluster "tt_cluster":
        const Panel* panel
        double count
        double excess
        double half_width

    ctypedef struct Envelope "tt_envelope":
        double linear
        double quadratic
        double cubic
        double quartic
        double limit

    ctypedef struct Curve "tt_curve":
        double value
        double slope
        double curvature

    ctypedef struct Lanes "tt_lanes":
        uint64_t words[4][4]

    enum: MOST_PARTS "TT_MOST_PARTS"

    ctypedef struct Parts "tt_parts":
        double* counts
        double* sums
        double* firsts
        double* lasts
        double* masses
        double* losses
        double* least
        double* most
        double* variances

    ctypedef struct Kernels "tt_kernels":
        const char* name
        void log_sums(const double* values, const double* weights, ptrdiff_t n, double origin,
                      double scale, double centre, double bet, Sums* out) noexcept nogil
        void describe(const double* values, ptrdiff_t n, double scale,
                      Description* out) noexcept nogil
        void add_to_panel(Panel* panel, double z, double weight) noexcept nogil
        void add_all_to_panel(Panel* panel, const double* z, double* weights,
                              ptrdiff_t n) noexcept nogil
        void add_bet_sums(const Cluster* cluster, const double* bets, ptrdiff_t n, double* logs,
                          double* first, double* second) noexcept nogil
        void add_cluster_sums(const Cluster* clusters, ptrdiff_t n, double bet,
                              Sums* out) noexcept nogil
        double score_bounds(const double* slopes, const double* offsets, const double* penalties,
                            ptrdiff_t n, const Envelope* envelope, double* out) noexcept nogil
        double minimum(const double* values, ptrdiff_t n) noexcept nogil
        ptrdiff_t select_at_most(const double* values, ptrdiff_t n, double level,
                                 ptrdiff_t* out) noexcept nogil
        void grow(double* wealth, const double* bets, ptrdiff_t n, double gain, double least,
                  double most) noexcept nogil
        double floored_sum(double* values, ptrdiff_t n, double least) noexcept nogil
        double triple_dot(const double* x, const double* y, const double* z,
                          ptrdiff_t n) noexcept nogil
        void mix(double* values, const double* log_priors, const double* slopes,
                 const double* curvatures, ptrdiff_t n, Curve* out) noexcept nogil
        void normals(Lanes* lanes, double* out, ptrdiff_t n) noexcept nogil
        void propose_masses(Parts* parts, ptrdiff_t n) noexcept nogil
        void bracket_parts(Parts* parts, ptrdiff_t n, double bet, double point) noexcept nogil

cdef Kernels kernels  # the set in use
