"""Compiled kernels, and the threads that run them."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache, partial
from itertools import pairwise
from typing import Any, TypeVar

import numba
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

# Below this many multiplications, waking BLAS's threads costs more than sharing a product saves.
FEWEST_SHARED_PRODUCTS = 4e7
# The same for the threads of `thread_map`.
FEWEST_STRIP_PRODUCTS = 8e6
# So many values stay in the processor's cache, with a copy or two.
CACHED_VALUES = 2**16

# While BLAS is held to one thread, the threads that the running code may use itself. Otherwise None.
_own_threads: ContextVar[int | None] = ContextVar("own_threads", default=None)

_jit = partial(
    numba.njit,
    nogil=True,
    error_model="numpy",
    fastmath={"reassoc", "contract", "nsz"},
    no_cfunc_wrapper=True,
    _nrt=True,
)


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
    return _jit(_nrt=False, forceinline=True, no_cpython_wrapper=True)(function)


def n_threads() -> int:
    """The number of threads that a job may use: as many as BLAS may, so that one setting limits both.

    threadpoolctl cannot see Apple's Accelerate, which is NumPy's BLAS on a Mac. Where it sees no BLAS, the limit
    comes from the variables that Snakemake sets for a rule's ``threads``.
    """
    own = _own_threads.get()
    if own is not None:
        return own
    # A BLAS built without threads, as in some wheels of OpenCV, always says 1.
    threaded = [blas for blas in _blas().lib_controllers if getattr(blas, "threading_layer", None) != "disabled"]
    limits = [blas.num_threads for blas in threaded]
    if not limits:
        limits = _limits_in_environment("VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS")
    return min([_n_cores(), *limits])


def threads_for(n_products: float) -> AbstractContextManager[Any]:
    """A context that holds a job to one thread, if its matrix products of `n_products` terms are too small to share."""
    if n_products < FEWEST_SHARED_PRODUCTS or n_threads() == 1:
        return _blas_held(1)
    return nullcontext()


def threads_for_kernels() -> AbstractContextManager[Any]:
    """A context in which only `thread_map` uses several threads.

    After each product, OpenBLAS's threads keep spinning on their cores for longer than many fits take.
    """
    return _blas_held(n_threads())


def strips(n_rows: int, n_products: float, growth: float = 0) -> list[slice]:
    """Rows shared out for `thread_map`, or kept together if their work of `n_products` terms is too small to share.

    A row's work grows with its position to the power `growth`, which is 1 for a triangle.
    """
    if n_products <= FEWEST_STRIP_PRODUCTS:
        return [slice(0, n_rows)]
    n_strips = min(n_threads(), n_rows)
    edges = [round(n_rows * (strip / n_strips) ** (1 / (1 + growth))) for strip in range(n_strips + 1)]
    return [slice(first, last) for first, last in pairwise(edges)]


def cached_strips(shape: tuple[int, ...], n_values: int = CACHED_VALUES, least_height: int = 1) -> list[slice]:
    """The rows of a matrix of this shape, in strips of about `n_values`, which stay in the processor's cache."""
    n_rows, n_columns = shape
    height = max(n_values // n_columns + 1, least_height)
    return [slice(first, first + height) for first in range(0, n_rows, height)]


def thread_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Apply `function` to each of `items` on up to `n_threads()` threads, and return the results in order.

    Each call is held to one thread, so maps can be nested. The caller works too, so a map that is over before another
    thread has woken loses nothing. After an error or Ctrl-C, no further item is begun.
    """
    n_workers = min(len(items), n_threads()) if len(items) > 1 else 1
    if n_workers <= 1:
        return [function(item) for item in items]
    waiting = deque(enumerate(items))
    results: list[Any] = [None] * len(items)

    def work() -> None:
        try:
            while True:
                try:
                    position, item = waiting.popleft()
                except IndexError:
                    return
                results[position] = function(item)
        finally:
            waiting.clear()

    with _blas_held(1):
        helpers = [_pool(os.getpid()).submit(work) for _ in range(n_workers - 1)]
        try:
            work()
        finally:
            begun = [helper for helper in helpers if not helper.cancel()]
            wait(begun)
    for helper in begun:
        helper.result()
    return results


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """The threads of a process, which are kept because starting one takes longer than many maps. A fork has its own."""
    return ThreadPoolExecutor(_n_cores(), "lagspec", initializer=_own_threads.set, initargs=(1,))


@contextmanager
def _blas_held(n_own_threads: int) -> Iterator[None]:
    is_held = _own_threads.get() is not None or n_threads() == 1
    token = _own_threads.set(n_own_threads)
    try:
        with nullcontext() if is_held else _blas().limit(limits=1):
            yield
    finally:
        _own_threads.reset(token)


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
