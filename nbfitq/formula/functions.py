"""The functions and constants that a formula can use."""

from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms import TRANSFORMS

from .factors import cut, factor, relevel
from .splines import ns, rcs

_FROM_NUMPY = ["sqrt", "abs", "sin", "cos", "tan", "log1p", "expm1", "floor", "pi"]


# numpy would take a further argument of these three as the place to write its result.
def _log(x: Any, base: Any = None) -> Any:
    return np.log(x) if base is None else np.log(x) / np.log(base)


def _pmin(*values: Any) -> Any:
    return reduce(np.minimum, values)


def _pmax(*values: Any) -> Any:
    return reduce(np.maximum, values)


def _combine(*values: Any) -> list[Any]:
    return [each for value in values for each in (value if np.ndim(value) else [value])]


# These are also likely names for a column or for a user's own function, which then comes first.
YIELDING: dict[str, Any] = {"c": _combine, "cut": cut, "ns": ns, "rcs": rcs, "relevel": relevel}
FUNCTIONS: dict[str, Any] = {
    **TRANSFORMS,
    **{name: getattr(np, name) for name in _FROM_NUMPY},
    **YIELDING,
    "C": factor,
    "factor": factor,
    "ifelse": np.where,
    "is_na": pd.isna,
    "log": _log,
    "pmin": _pmin,
    "pmax": _pmax,
    "TRUE": True,
    "FALSE": False,
    "Inf": np.inf,
}
