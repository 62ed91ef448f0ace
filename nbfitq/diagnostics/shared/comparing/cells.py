"""A table being filled in, where a cell holds a number or the reason that it has none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ....errors import FitqError


@dataclass
class Cells:
    names: Sequence[str]
    values: dict[str, dict[str, float]] = field(default_factory=dict)  # by column, then name
    blanks: dict[tuple[str, str], str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def put(self, name: str, column: str, value: float) -> None:
        self.values.setdefault(column, {})[name] = value
        self.blanks.pop((name, column), None)

    def leave(self, name: str, reason: str, *columns: str) -> None:
        self.blanks |= {(name, column): reason for column in columns}

    def attempt(self, name: str, column: str, compute: Callable[..., float], *arguments: Any) -> None:
        """Put in the value, or else why the model cannot give it."""
        try:
            self.put(name, column, compute(*arguments))
        except FitqError as error:
            self.leave(name, str(error), column)

    def column(self, column: str) -> dict[str, float]:
        """The cells that hold a number."""
        return {name: value for name, value in self.values.get(column, {}).items() if not np.isnan(value)}

    def frame(self, columns: Sequence[str]) -> pd.DataFrame:
        rows = [[self.values.get(column, {}).get(name, np.nan) for column in columns] for name in self.names]
        return pd.DataFrame(rows, pd.Index(self.names, name="model"), list(columns), dtype=float)
