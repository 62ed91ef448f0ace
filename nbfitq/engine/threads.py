"""Keeping BLAS to one thread during a fit. A second is slower on these sizes, and far slower on a busy machine."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

_lock, _limits = threading.Lock(), ExitStack()
_running = 0


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """The setting belongs to the whole process, so the last fit to finish gives the user's back."""
    global _running
    with _lock:
        if not _running:
            _limits.enter_context(_controller().limit(limits=1, user_api="blas"))
        _running += 1
    try:
        yield
    finally:
        with _lock:
            _running -= 1
            if not _running:
                _limits.close()


@contextmanager
def quietly() -> Iterator[None]:
    """One thread, and no warnings from the overflows that a search meets and rejects."""
    with one_thread(), np.errstate(all="ignore"):
        yield
