"""The caption of every figure and table of the papers."""

BANDS = "Lines are means over trials, and bands run from the 10% to the 90% quantile."

CAPTIONS = {
    "dca_spectrum_error": (
        "DCA, Figure 1. (a) The spectrum's error against the lag cutoff: estimator (3.1)–(3.2) as printed, and our "
        f"default (all pairs, Parzen window). (b) The printed estimator's best cutoff against T. {BANDS}"
    ),
    "dca_subspace_distance": (
        "DCA, Figure 2. Distance from the true principal subspaces on the paper's factor model. CSOAP and "
        f"per-frequency PCA use the printed estimator with cutoff ⌊log T⌋. {BANDS}"
    ),
    "dca_information_loss": (f"DCA, Figure 3. Loss (B.1) of each method's filters under the true spectrum. {BANDS}"),
    "dca_delayed_loadings": (
        "Not in the paper. Series follow the factors 0 to 3 rows late, which static PCA cannot express. Sparse PCA "
        f"is our method at cutoff 0. The true q and s are given, except to 'all on auto'. {BANDS}"
    ),
    "dca_adhd_spectrum": (
        "DCA, Figure 4, on real ADHD-200 data. The modulus of the printed estimator for the training subjects' "
        "median images, smoothed over age by (5.1). Triangles mark the regions that CSOAP keeps."
    ),
    "dca_adhd_prediction": (
        "DCA, Figure 5, on real ADHD-200 data. Median error of prediction (5.2) for test subjects, with the "
        "training mean as a baseline that the paper lacks. Lines are means over random splits, and bands their "
        "spread."
    ),
    "dca_adhd_compression": (
        "Not in the paper. Real resting-state series at 264 seeds, standardised within each subject, fitted on 71% "
        "of the subjects and scored on the others. Bands show the spread over random splits."
    ),
    "var_sparse": (
        "VAR slides, first table: a sparse transition matrix. TPR and FAR are percentages as the slides define "
        "them; misses_over_zeros is what their FAR column matches. EE is the relative Frobenius error, and seconds "
        "are for one fit. The matrix's scale, which the slides omit, was fitted to their table. FNSL is our "
        "implementation."
    ),
    "var_sparse_low_rank": (
        "VAR slides, second table: sparse plus low rank. TPR and FAR are of the sparse part, and EE of the sum. The "
        "design was inferred from the slides' table. FNSL's nuclear penalty was chosen in pilot trials."
    ),
    "var_low_rank_convergence": (
        "VAR slides: PGD for a low-rank transition matrix. (a) With the printed step 1/κ_max, the iterates near the "
        f"solution geometrically. (b, c) The solution's error against n, and against n rescaled. {BANDS}"
    ),
    "var_sparse_low_rank_convergence": (f"VAR slides: the same for AltPGD on a sparse plus low-rank matrix. {BANDS}"),
    "var_corollaries": (
        "The two results that the slides state without a plot: PGD on independent samples, and AltPGD with step 1 "
        f"for robust PCA of a sample covariance matrix. {BANDS}"
    ),
    "var_tuning": (
        f"Not in the slides. VAR with no settings, beside the constrained fit that is told the true norms. {BANDS}"
    ),
    "var_sp500": (
        "VAR slides: transition matrices of real S&P 500 log returns, fitted on the first 80% of the days at equal "
        "sparsity, with faint entries darkened. The two methods then solve the same problem. R² is on the other "
        "20%, against forecasting the mean."
    ),
    "var_sp500_scores": (
        "S&P 500: out-of-sample R², the Granger edges that survive at a false-discovery rate of 10%, "
        "and the least p-value of all tests."
    ),
    "highway": (
        "VAR slides: the background of the Highway video (LRSLibrary), with masks scored against the labels of the "
        "CDnet 2012 team. F1 is over all scored frames. A coherent mask uses the residual's neighbourhood."
    ),
}


def caption(name: str) -> str:
    """A cohort's figure has its study's caption, with the cohort named."""
    if name in CAPTIONS:
        return CAPTIONS[name]
    study, _, cohort = name.rpartition("_")
    return f"{CAPTIONS[study]} Cohort: {cohort}."
