import pytest
from sklearn.base import clone

from lagspec import VAR, DynamicPCA, LowRank, RobustPCA, Sparse


@pytest.mark.parametrize(
    ("model", "word"),
    [
        (VAR(), "Tuning"),
        (VAR(Sparse(alpha=0.1)), "Solving: 1 steps"),
        (VAR(LowRank(alpha=0.1)), "Solving"),
        (DynamicPCA(), "5 stages"),
        (RobustPCA(), "Robust PCA"),
    ],
)
def test_progress_shows_only_when_asked_for(model, word, rng, capsys):
    x = rng.standard_normal((100, 8))
    clone(model).fit(x)
    assert capsys.readouterr().err == ""
    clone(model).set_params(progress=True).fit(x)
    assert word in capsys.readouterr().err
