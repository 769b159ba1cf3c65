"""Compiled kernels, and the threads that run them."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from typing import Any, TypeVar

import numba
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_CORES = os.cpu_count() or 1


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a loop with numba: cached, free of the GIL, and vectorised with infinities intact."""
    jit = partial(numba.njit, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})
    try:
        return jit(cache=True)(function)
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        return jit()(function)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _n_threads() -> int:
    return min([_CORES, *(library.num_threads for library in _blas().lib_controllers)])


def threads_for(n_products: float) -> AbstractContextManager[Any]:
    """Hold a job to one thread if its matrix products, of about this many terms, are too small to share."""
    return _blas().limit(limits=1) if n_products < 4e7 and _n_threads() > 1 else nullcontext()


def thread_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Map over items on as many threads as BLAS may use, so that one setting limits both."""
    n_threads = min(len(items), _n_threads())
    if n_threads <= 1:
        return [function(item) for item in items]
    with _blas().limit(limits=1), ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(function, items))
