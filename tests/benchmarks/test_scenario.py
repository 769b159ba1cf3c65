import itertools

import numpy as np
import pytest

from lagspec.benchmarks.calibration.scenario import Promise, Refused, Scenario, run_scenario


def replay(values, promise, **settings):
    """The table of runs that give these values in turn, where None is a refusal."""
    remaining = iter(values)

    def trial(rng):
        value = next(remaining)
        if value is None:
            raise Refused
        return {"rate": value}

    return run_scenario(Scenario("m", "d", trial, (promise,), len(values), **settings)).set_index("rate")


def test_a_refusal_is_counted_apart_and_never_as_a_zero():
    table = replay([0.3, None, None, 0.1, None], Promise("rate", high=0.1))
    assert table["mean"].to_dict() == pytest.approx({"rate": 0.2, "refused": 0.6})
    assert list(table["verdict"]) == ["broken", "broken"]
    assert list(table["answered"]) == [2, 2]


def test_a_method_that_always_refuses_keeps_no_promise_about_its_answers():
    table = replay([None] * 3, Promise("rate", high=0.1), most_refused=1)
    assert table["verdict"].to_dict() == {"rate": "unanswered", "refused": "kept"}


@pytest.mark.parametrize(
    ("n_ones", "promise", "verdict"),
    [
        (10, Promise("rate", high=0.1), "kept"),
        (11, Promise("rate", high=0.1), "broken"),
        (17, Promise("rate", high=0.1, sampling_error=True), "kept"),
        (18, Promise("rate", high=0.1, sampling_error=True), "broken"),
        (92, Promise("rate", 0.93, 0.97), "broken"),
        (92, Promise("rate", 0.93, 0.97, sampling_error=True), "kept"),
    ],
)
def test_bounds_allow_two_standard_errors_only_when_asked(n_ones, promise, verdict):
    assert replay([1.0] * n_ones + [0.0] * (100 - n_ones), promise).loc["rate", "verdict"] == verdict


def test_a_nan_breaks_a_promise():
    assert replay([0.0, np.nan], Promise("rate", high=1)).loc["rate", "verdict"] == "broken"


def test_a_slice_is_the_start_of_the_whole_and_designs_have_their_own_numbers():
    def draws(design, trials):
        seen = []
        run_scenario(Scenario("m", design, lambda rng: seen.append(rng.random()) or {}, ()), trials)
        return seen

    assert draws("a", 2) == draws("a", 5)[:2]
    assert len(set(itertools.chain(draws("a", 5), draws("b", 5)))) == 10
