"""The machine's cores and memory, as far as a job may use them."""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import dask.config
import psutil
from dask.system import CPU_COUNT

T = TypeVar("T")
R = TypeVar("R")


def thread_count() -> int:
    """Follow dask's settings, so that one switch governs lazy and in-memory work."""
    if dask.config.get("scheduler", None) in ("sync", "synchronous", "single-threaded"):
        return 1
    return dask.config.get("num_workers", None) or CPU_COUNT


def in_threads(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Map ``function`` over ``items`` on all cores, keeping their order."""
    items = list(items)
    workers = min(thread_count(), len(items))
    if workers < 2:
        return [function(item) for item in items]
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(function, items))


def require_memory(shape: tuple[int, ...], itemsize: int, what: str, advice: str) -> None:
    """Refuse an array that would not fit, before any work is spent on it."""
    size = math.prod(shape) * itemsize
    if size > 2**27 and size > (free := psutil.virtual_memory().available):
        raise OutputTooLargeError(
            f"{what} of {' x '.join(f'{n:,}' for n in shape)} values would take "
            f"{size / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB of memory is free. {advice}"
        )


class OutputTooLargeError(MemoryError, ValueError):
    """The result asked for does not fit in memory."""
