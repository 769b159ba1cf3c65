import threading
import time

import pytest
from threadpoolctl import ThreadpoolController, threadpool_limits

from lagspec import kernels


@pytest.fixture
def mac(monkeypatch):
    """Eight cores, and a BLAS that threadpoolctl cannot see."""
    nothing = ThreadpoolController().select(internal_api="accelerate")
    monkeypatch.setattr(kernels, "_blas", lambda: nothing)
    monkeypatch.setattr(kernels, "_n_cores", lambda: 8)
    monkeypatch.delenv("VECLIB_MAXIMUM_THREADS", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


@pytest.mark.parametrize("name", ["VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS"])
@pytest.mark.parametrize(("value", "expected"), [("1", 1), ("3", 3), ("64", 8), ("0", 8), ("", 8), ("many", 8)])
def test_an_invisible_blas_is_limited_as_the_environment_says(name, value, expected, mac, monkeypatch):
    monkeypatch.setenv(name, value)
    assert kernels.n_threads() == expected


def test_a_job_of_one_thread_starts_no_other(mac, monkeypatch):
    monkeypatch.setenv("VECLIB_MAXIMUM_THREADS", "1")
    assert set(kernels.thread_map(lambda _: threading.get_ident(), range(8))) == {threading.get_ident()}


def test_nested_and_small_jobs_are_held_to_one_thread(mac):
    assert kernels.thread_map(lambda k: (k, kernels.n_threads()), range(3)) == [(0, 1), (1, 1), (2, 1)]
    with kernels.threads_for(1e3):
        assert kernels.n_threads() == 1
    with kernels.threads_for(1e12):
        assert kernels.n_threads() == 8


def test_a_visible_blas_sets_the_limit_whatever_opencv_brings(monkeypatch):
    import cv2  # noqa: F401

    kernels._blas.cache_clear()
    if not kernels._blas().lib_controllers:
        pytest.skip("threadpoolctl sees no BLAS")
    monkeypatch.setattr(kernels, "_n_cores", lambda: 8)
    for limit in (1, 2):
        with threadpool_limits(limit):
            assert kernels.n_threads() == limit


def test_an_error_in_a_map_is_raised_and_ends_it(mac):
    begun = []

    def task(item):
        begun.append(item)
        if item == 3:
            raise KeyError(item)
        time.sleep(0.001)

    with pytest.raises(KeyError):
        kernels.thread_map(task, range(5000))
    assert 3 in begun
    assert len(begun) < 5000


def test_kernels_keep_their_threads_while_blas_is_held(mac):
    with kernels.threads_for_kernels():
        assert kernels.n_threads() == 8
        for growth in (0, 1):
            rows = [row for strip in kernels.strips(100, 1e12, growth) for row in range(100)[strip]]
            assert rows == list(range(100))
        assert kernels.strips(100, 1e3) == [slice(0, 100)]
