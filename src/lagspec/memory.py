"""Refusing at once what cannot fit."""

import psutil


def require_memory(n_bytes: float, job: str) -> None:
    if n_bytes > 2**27 and n_bytes > (free := psutil.virtual_memory().available):
        raise MemoryError(f"{job} needs about {n_bytes / 2**30:.1f} GiB of memory; {free / 2**30:.1f} GiB is free.")
