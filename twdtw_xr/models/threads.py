"""Keeping BLAS and OpenMP to one thread while our own threads call them."""

import functools
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_users: list[None] = []
_blas_limit = ExitStack()


@contextmanager
def single_threaded() -> Iterator[None]:
    """BLAS has one limit for the whole process, so only the last thread to leave lifts it."""
    with _lock:
        if not _users:
            _blas_limit.enter_context(_libraries().select(user_api="blas").limit(limits=1))
        _users.append(None)
    try:
        with _libraries().select(user_api="openmp").limit(limits=1):
            yield
    finally:
        with _lock:
            _users.pop()
            if not _users:
                _blas_limit.close()


@functools.cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()
