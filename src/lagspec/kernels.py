"""Compiled kernels, and the threads that run them."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache, partial
from typing import Any, TypeVar

import numba
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

# Below this many multiplications, waking BLAS's threads costs more than sharing a product saves.
FEWEST_SHARED_PRODUCTS = 4e7

# Whether the running code has been held to one thread. BLAS cannot tell us that where it is invisible.
_is_held: ContextVar[bool] = ContextVar("is_held", default=False)

_jit = partial(numba.njit, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"}, _nrt=True)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a loop with numba: cached, free of the GIL, and vectorised with infinities intact."""
    try:
        return _jit(cache=True)(function)
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        return _jit()(function)


def subkernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a short step that only kernels call, and that creates and returns no array.

    It counts no references to its arguments, which would take longer than its work, and it needs no entry from Python.
    """
    return _jit(_nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)(function)


def n_threads() -> int:
    """The number of threads that a job may use: as many as BLAS may, so that one setting limits both.

    threadpoolctl cannot see Apple's Accelerate, which is NumPy's BLAS on a Mac. Where it sees no BLAS, the limit
    comes from the variables that Snakemake sets for a rule's ``threads``.
    """
    if _is_held.get():
        return 1
    # A BLAS built without threads, as in some wheels of OpenCV, always says 1.
    threaded = [blas for blas in _blas().lib_controllers if getattr(blas, "threading_layer", None) != "disabled"]
    limits = [blas.num_threads for blas in threaded]
    if not limits:
        limits = _limits_in_environment("VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS")
    return min([_n_cores(), *limits])


def threads_for(n_products: float) -> AbstractContextManager[Any]:
    """A context that holds a job to one thread, if its matrix products of `n_products` terms are too small to share."""
    if n_products < FEWEST_SHARED_PRODUCTS and n_threads() > 1:
        return _one_thread()
    return nullcontext()


def thread_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Apply `function` to each of `items` on up to `n_threads()` threads, and return the results in order.

    Each call is held to one thread, so maps can be nested.
    """
    n_workers = min(len(items), n_threads()) if len(items) > 1 else 1
    if n_workers <= 1:
        return [function(item) for item in items]
    with _one_thread(), ThreadPoolExecutor(n_workers, initializer=_is_held.set, initargs=(True,)) as pool:
        return list(pool.map(function, items))


@contextmanager
def _one_thread() -> Iterator[None]:
    token = _is_held.set(True)
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _is_held.reset(token)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _n_cores() -> int:
    """The cores that this process may run on. Under Slurm they are fewer than the machine has."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _limits_in_environment(*names: str) -> list[int]:
    values = [os.environ.get(name, "") for name in names]
    return [int(value) for value in values if value.isdecimal() and int(value) > 0]
