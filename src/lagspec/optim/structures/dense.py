"""The structures that are no norm. `VAR` fits each by a method of its own, so neither can be part of a sum."""

from collections.abc import Sequence

import numpy as np

from lagspec.optim.structures.base import Compose, Structure


class Standalone(Structure):
    """A structure that the general solvers cannot take."""

    def decompose(self, x: np.ndarray) -> tuple[np.ndarray, Compose]:
        raise ValueError(f"{type(self).__name__} can be fitted only by VAR, and not as part of a sum.")


class Ridge(Standalone):
    """Many weak effects: a Gaussian prior on every coefficient, in the manner of Litterman (1986).

    The prior is centred on each series' own autoregression, or on a random walk if the series wanders as levels do.
    It is loose for own lags. For other series it is as tight as `alpha` says, and tighter at longer lags.

    Parameters
    ----------
    alpha : float, optional
        Add (alpha/2)·Σ lag·σ²·b² to the loss, over the effects b of other series, where σ is the noise of the source.
        By default `VAR` tunes it.
    """

    def __init__(self, alpha: float | None = None) -> None:
        super().__init__(alpha)

    def check(self, shape: tuple[int, ...]) -> None:
        super().check(shape)
        if self.alpha == 0:
            raise ValueError("Ridge's alpha must be above 0. For least squares, use VAR(None).")


class Auto(Standalone):
    """Let `VAR` choose among sparse and dense fits. The parameters record a choice, as `VAR.structure_` does.

    Parameters
    ----------
    members : list of Sparse and Ridge, optional
        The fits that are averaged, with their penalties set.
    own_start : bool
        Whether they correct each series' own autoregression. If so and there are no members, that is the fit.
    factor_removals : list of Sparse, optional
        The earlier fits, from whose residuals the common factors of the noise are estimated and then taken out.
    n_factors : int
        The number of those factors.
    """

    def __init__(
        self,
        members: Sequence[Structure] | None = None,
        own_start: bool = False,
        factor_removals: Sequence[Structure] = (),
        n_factors: int = 0,
    ) -> None:
        super().__init__()
        self.members = members
        self.own_start = own_start
        self.factor_removals = factor_removals
        self.n_factors = n_factors

    @property
    def is_set(self) -> bool:
        return self.members is not None
