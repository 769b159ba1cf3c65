"""The figures and tables of both papers, in order."""

from lagspec.papers.claims import Exhibit, Paper
from lagspec.papers.dca.accuracy.claims import INFORMATION_LOSS, SUBSPACE_DISTANCE
from lagspec.papers.dca.adhd.claims import prediction_exhibit, spectrum_exhibit
from lagspec.papers.dca.compression.claims import COMPRESSION
from lagspec.papers.dca.delayed_loadings.claims import DELAYED_LOADINGS
from lagspec.papers.dca.group_edges.claims import GROUP_EDGES
from lagspec.papers.dca.spectrum_error.claims import SPECTRUM_ERROR
from lagspec.papers.var.convergence.claims import LOW_RANK_CONVERGENCE, SPARSE_LOW_RANK_CONVERGENCE
from lagspec.papers.var.corollaries.claims import COROLLARIES
from lagspec.papers.var.highway.claims import HIGHWAY
from lagspec.papers.var.sp500.claims import SP500
from lagspec.papers.var.tables.claims import SPARSE, SPARSE_LOW_RANK
from lagspec.papers.var.tuning.claims import TUNING


def papers(cohorts: list[str]) -> list[Paper]:
    """Both papers, with Figures 4 and 5 of the first once for each of the `cohorts` of brain images."""
    dca = Paper(
        name="Sparse dynamic PCA",
        citation="Lu, Chen, Zhu, Han and Liu, Sparse Principal Component Analysis in Frequency Domain for Time Series.",
        introduction=(
            "The paper's method, DCA, compresses many series into a few components. It finds them at each frequency of "
            "the series' spectrum, and uses only a few of the series. Below, d is the number of series and T the "
            "number of rows. 'As printed' follows the paper, and 'default' is what lagspec does unless told otherwise."
        ),
        exhibits=[
            SPECTRUM_ERROR,
            SUBSPACE_DISTANCE,
            INFORMATION_LOSS,
            *map(spectrum_exhibit, cohorts),
            *map(prediction_exhibit, cohorts),
            DELAYED_LOADINGS,
            COMPRESSION,
            GROUP_EDGES,
        ],
    )
    var = Paper(
        name="Structured vector autoregressions",
        citation=(
            "Lv, Cui and Liu, Linear Convergence of Gradient Methods for Estimating Structured Transition Matrices in "
            "High-dimensional Vector Autoregressive Models, NeurIPS 2021."
        ),
        introduction=(
            "We had the authors' slides for this paper, and neither its text nor their code. A vector autoregression "
            "predicts each row of the series from the last, through a transition matrix. Projected gradient descent, "
            "PGD, fits a sparse or a low-rank matrix, and AltPGD fits the sum of one of each. Below, d is the number "
            "of series and n the number of rows. The slides number their sections but not their figures."
        ),
        exhibits=[
            COROLLARIES,
            SPARSE,
            LOW_RANK_CONVERGENCE,
            SPARSE_LOW_RANK,
            SPARSE_LOW_RANK_CONVERGENCE,
            SP500,
            HIGHWAY,
            TUNING,
        ],
    )
    return [dca, var]


def exhibits(cohorts: list[str]) -> dict[str, Exhibit]:
    """Every exhibit of `papers`, by its name."""
    return {exhibit.name: exhibit for paper in papers(cohorts) for exhibit in paper.exhibits}
