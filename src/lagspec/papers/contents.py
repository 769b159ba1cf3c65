"""The figures and tables of both papers, in order."""

from lagspec.papers.claims import Exhibit
from lagspec.papers.dca.accuracy.claims import INFORMATION_LOSS, SUBSPACE_DISTANCE
from lagspec.papers.dca.adhd.claims import cohort_exhibits
from lagspec.papers.dca.compression.claims import COMPRESSION
from lagspec.papers.dca.delayed_loadings.claims import DELAYED_LOADINGS
from lagspec.papers.dca.spectrum_error.claims import SPECTRUM_ERROR
from lagspec.papers.var.convergence.claims import LOW_RANK_CONVERGENCE, SPARSE_LOW_RANK_CONVERGENCE
from lagspec.papers.var.corollaries.claims import COROLLARIES
from lagspec.papers.var.highway.claims import HIGHWAY
from lagspec.papers.var.sp500.claims import SP500, SP500_SCORES
from lagspec.papers.var.tables.claims import SPARSE, SPARSE_LOW_RANK
from lagspec.papers.var.tuning.claims import TUNING


def exhibits(cohorts: list[str]) -> dict[str, Exhibit]:
    """Every exhibit by its name, with Figures 4 and 5 of the DCA paper once for each of the ADHD-200 `cohorts`."""
    ordered = [SPECTRUM_ERROR, SUBSPACE_DISTANCE, INFORMATION_LOSS, DELAYED_LOADINGS]
    for cohort in cohorts:
        ordered += cohort_exhibits(cohort)
    ordered += [COMPRESSION, SPARSE, SPARSE_LOW_RANK, LOW_RANK_CONVERGENCE, SPARSE_LOW_RANK_CONVERGENCE]
    ordered += [COROLLARIES, TUNING, SP500, SP500_SCORES, HIGHWAY]
    return {exhibit.name: exhibit for exhibit in ordered}
