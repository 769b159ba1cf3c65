"""The methods that our own two experiments compare."""

from lagspec.spectral.estimator import DynamicPCA


def rivals(q: int, s: int) -> dict[str, DynamicPCA]:
    """DCA with q components on s series, and what is left of it without sparsity, dynamics or either, by name."""
    return {
        "DCA": DynamicPCA(q, s),
        "dense dynamic PCA": DynamicPCA(q, None),
        "sparse PCA": DynamicPCA(q, s, cutoff=0),
        "static PCA": DynamicPCA(q, None, cutoff=0),
    }
