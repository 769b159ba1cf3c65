"""The two results that the slides state without a plot: independent samples, and robust PCA of a covariance."""
