# One arm's samples as the duals see them. There is no module behind this file.

from .buffer cimport Buffer
from toptwo._core.support.kernels cimport Cluster, Sums, kernels
from .summary cimport Summary, summary_sums


cdef struct View:
    # The values are y = (reward - origin) * scale >= 0, which are distances from the bound that the
    # mean is pushed towards. Kinf+ is then Kinf- of the distances from the upper bound, so only
    # Kinf- needs a solver.
    const Buffer* buffer
    const Summary* summary  # a summary of the same y, or NULL to sum over the buffer
    double origin
    double scale
    bint padded             # whether y = 0 and y = 1 count as two more samples
    double count
    double mean
    double variance
    double least
    double most


cdef inline void view_sums(const View* self, double centre, double bet, Sums* out) noexcept nogil:
    cdef Cluster ends[2]
    if self.summary == NULL:
        kernels.log_sums(self.buffer.values, self.buffer.counts, self.buffer.n_entries,
                         self.origin, self.scale, centre, bet, out)
    else:
        out.logs = out.first = out.second = 0
        summary_sums(self.summary, centre, bet, out)
    if self.padded:
        ends[0], ends[1] = Cluster(NULL, 1, -centre, 0), Cluster(NULL, 1, 1 - centre, 0)
        kernels.add_cluster_sums(ends, 2, bet, out)
