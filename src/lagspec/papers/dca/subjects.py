"""How the subjects of ADHD-200 are divided between training and test."""

TRAINING_SHARE = 340 / 478  # as in the paper's Section 5.2


def n_training(n_subjects: int) -> int:
    """How many of `n_subjects` a split trains on."""
    return round(TRAINING_SHARE * n_subjects)
