"""What a user may ask of a decomposition, and which requests are impossible."""

from dataclasses import dataclass
from typing import Any

from lagspec.checks import one_of, whole_number
from lagspec.spectral.band import Band
from lagspec.spectral.spectrum import WINDOWS

FEWEST_ROWS_TO_CHOOSE = 12  # four in each held-out third


@dataclass(frozen=True)
class Settings:
    """The parameters of `DynamicPCA`, which describes them. The three counts are whole numbers or "auto"."""

    n_components: Any = "auto"
    n_nonzero: Any = "auto"
    cutoff: Any = "auto"
    n_frequencies: Any = "auto"
    sampling_rate: float = 1.0
    band: Band = None
    standardize: bool | str = "auto"
    robust: bool = True
    causal: bool = False
    pairs: str = "all"
    window: str | None = "parzen"
    shared_support: bool = True
    align: bool = True
    interpolation: str = "fourier"

    @property
    def band_in_cycles(self) -> Band:
        """The band in cycles per row."""
        if self.band is None:
            return None
        low, high = self.band
        return low / self.sampling_rate, high / self.sampling_rate

    @property
    def leaves_a_choice(self) -> bool:
        return "auto" in (self.n_components, self.n_nonzero, self.cutoff)

    def check(self, n_times: int, n_series: int) -> None:
        """Raise a ValueError that names any setting which is impossible for data of this shape."""
        one_of("pairs", self.pairs, ("all", "disjoint"))
        one_of("window", self.window, WINDOWS)
        one_of("interpolation", self.interpolation, ("fourier", "cosine"))
        one_of("standardize", self.standardize, (True, False, "auto"))
        self._check_counts(n_times, n_series)
        if not self.sampling_rate > 0:
            raise ValueError(f"sampling_rate must be positive, not {self.sampling_rate!r}.")
        nyquist = self.sampling_rate / 2
        if self.band is not None and (len(self.band) != 2 or not 0 <= self.band[0] < self.band[1] <= nyquist):
            raise ValueError(f"band must be (low, high) between 0 and half the sampling rate, {nyquist:g}.")
        if self.causal and self.band is not None:
            raise ValueError(
                "A band's filter uses later rows, so band cannot go with causal=True. Band-pass the series first with "
                "a causal filter, such as scipy.signal.sosfilt."
            )

    def _check_counts(self, n_times: int, n_series: int) -> None:
        n_components = 1
        if self.n_components != "auto":
            n_components = whole_number("n_components", self.n_components)
        n_nonzero = n_series
        if self.n_nonzero not in ("auto", None):
            n_nonzero = whole_number("n_nonzero", self.n_nonzero)
        if not n_components <= n_nonzero <= n_series:
            raise ValueError(
                f"n_components ({n_components}) ≤ n_nonzero ({n_nonzero}) ≤ the number of series ({n_series}) "
                "must hold."
            )
        if self.cutoff != "auto" and whole_number("cutoff", self.cutoff, 0) >= n_times:
            raise ValueError(f"cutoff ({self.cutoff}) must be below the number of rows ({n_times}).")
        if self.n_frequencies != "auto":
            whole_number("n_frequencies", self.n_frequencies)
        if n_times < 2 or (self.leaves_a_choice and n_times < FEWEST_ROWS_TO_CHOOSE):
            raise ValueError(
                f"{n_times} rows are too few; under {FEWEST_ROWS_TO_CHOOSE}, give n_components, n_nonzero and cutoff."
            )
