"""Giving up on a fit that nobody asked for. A search for a maximum that does not exist can wander for minutes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from functools import partial
from time import thread_time
from typing import Any

from ...spec import Spec

# Seconds of processor time, some ten times what a slow family needs.
_AT_LEAST, _FOR_A_ROW, _FOR_A_LATENT_UNIT = 1.5, 3e-4, 1e-2


class GaveUp(Exception):
    """Not a `FitqError`, which a search may catch."""


@contextmanager
def impatient(spec: Spec) -> Iterator[Spec]:
    """The spec with a family of its own, whose density raises `GaveUp` when the time is up, until the block ends."""
    units = sum(term.units for each in spec.predictors for term in each.latent)
    deadline = thread_time() + _AT_LEAST + _FOR_A_ROW * len(spec.rows) + _FOR_A_LATENT_UNIT * units
    family = deepcopy(spec.family)
    fitted = family.parts[-1].family if family.factorises else family
    vars(fitted)["kernel"] = partial(_before, deadline, fitted.kernel)
    try:
        yield replace(spec, family=family)
    finally:
        del vars(fitted)["kernel"]


def _before(deadline: float, kernel: Callable[..., Any], *arguments: Any) -> Any:
    if thread_time() > deadline:
        raise GaveUp
    return kernel(*arguments)
