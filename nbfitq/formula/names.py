"""Finding what each name in a formula refers to.

Every reference to a column is swapped for an alias that is a plain Python name. Columns called `body mass`,
`Sepal.Length`, `yield` or `C` then work anywhere, and the columns that an expression uses can be read off its text.
"""

import copy
import importlib
import keyword
import re
import sys
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from ..errors import FitqError, unknown
from .arithmetic import OPERANDS
from .functions import FUNCTIONS, YIELDING

STRING = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_TOKEN = re.compile(
    rf"""\bQ\((?P<quoted>{STRING})\)|{STRING}|`(?P<ticked>[^`]*)`"""
    r"|(?<![\w.)\]])(?:(?P<name>[^\W\d](?:[\w.]|[^\x00-\x7f\s])*)(?=(?P<after>\s*(?:\(|=(?!=)))?)|(?P<dot>\.)(?![\w.]))"
)
_ALIAS = re.compile(r"\b_v\d+_\b")
_R_NAMES = {"as.factor": "factor", "is.na": "is_na"}


def caller_scope(depth: int = 1) -> Mapping[str, Any]:
    """The variables of whoever called the function that calls this one."""
    frame = sys._getframe(depth + 1)
    return ChainMap(frame.f_locals, frame.f_globals)


@dataclass
class Names:
    """What the aliases and other names of some formulas stand for. It keeps only what they use, so that it pickles."""

    columns: dict[str, Any] = field(default_factory=dict)  # alias -> the label of a column
    spelled: dict[str, str] = field(default_factory=dict)  # alias -> its name
    values: dict[str, Any] = field(default_factory=dict)
    modules: dict[str, str] = field(default_factory=dict)
    borrowed: dict[str, Any] = field(default_factory=dict)  # the caller's variables that serve as columns

    def protect(self, text: str, table: pd.DataFrame, scope: Mapping[str, Any]) -> str:
        """The text with aliases. A lone dot becomes the columns that the response does not use."""
        labels = {str(label): label for label in table.columns}

        def swap(match: re.Match[str]) -> str:
            if match["dot"]:
                response, written = Names(), text.partition("~")[0]
                response.protect("" if has_dot(written) else written, table, scope)
                rest = [label for label in labels.values() if label not in response.columns.values()]
                return f"({' + '.join(self._column(label) for label in rest) or '1'})"
            exact = match["quoted"][1:-1] if match["quoted"] else match["ticked"]
            if exact is not None:
                if exact not in labels:
                    raise unknown("column", exact, labels)
                return self._column(labels[exact])
            return self._name(match, labels, table, scope) if match["name"] else match[0]

        return _TOKEN.sub(swap, text)

    def _name(
        self, match: re.Match[str], labels: Mapping[str, Any], table: pd.DataFrame, scope: Mapping[str, Any]
    ) -> str:
        name, after = match["name"], match["after"]
        if after and after.endswith("="):  # a keyword argument, such as include.lowest
            return name.replace(".", "_")
        if after and name in _R_NAMES:
            return _R_NAMES[name]
        pieces = name.split(".")
        for length in range(len(pieces) - bool(after), 0, -1):  # `x.mean(` is a method of x
            if (start := ".".join(pieces[:length])) in labels:
                return self._column(labels[start]) + name[len(start) :]
        root = pieces[0]
        if name in YIELDING and not after and name not in scope:
            raise unknown("column", name, labels)
        if after and root == name and not callable(scope.get(name)):  # as a variable called s is not, in s(x)
            return name
        if root not in scope or keyword.iskeyword(root) or _is_built_in(name, scope[root], bool(after)):
            return name
        return self._variable(root, scope[root], table, match.string) + name[len(root) :]

    def _variable(self, name: str, value: Any, table: pd.DataFrame, text: str) -> str:
        """Remember one of the caller's variables, and give what to write for it."""
        if isinstance(value, ModuleType):
            self.modules[name] = value.__name__
        elif _is_column(value, len(table)):
            self.borrowed[name] = value
            return self._column(name)
        elif name in FUNCTIONS:
            self.values[alias := self._alias(name)] = value
            return alias
        elif isinstance(value, pd.DataFrame):
            self.values[name] = _other_table(value, name, table, text)
        else:
            self.values[name] = copy.copy(value) if isinstance(value, np.ndarray | list | dict) else value
        return name

    def _alias(self, name: str) -> str:
        alias = next((alias for alias, known in self.spelled.items() if known == name), f"_v{len(self.spelled)}_")
        self.spelled[alias] = name
        return alias

    def _column(self, label: Any) -> str:
        self.columns[alias := self._alias(str(label))] = label
        return alias

    def context(self) -> dict[str, Any]:
        modules = {name: importlib.import_module(module) for name, module in self.modules.items()}
        return FUNCTIONS | OPERANDS | modules | self.values

    def aliases_in(self, text: str) -> list[str]:
        """The aliases of the columns that protected text uses."""
        return [alias for alias in dict.fromkeys(_ALIAS.findall(text)) if alias in self.columns]

    def variables_in(self, text: str) -> tuple[str, ...]:
        return tuple(self.spelled[alias] for alias in self.aliases_in(text))

    def restore(self, text: str, quote: bool = True) -> str:
        """Protected text as the user would write it, or without `quote`, as they would read it."""
        text = re.sub(r"\bis_na\(", "is.na(", text)
        return _ALIAS.sub(lambda match: (quoted if quote else str)(self.spelled.get(match[0], match[0])), text)


def _is_built_in(name: str, theirs: Any, is_called: bool) -> bool:
    """Whether a name that the caller also uses means the formula's own function."""
    root = name.partition(".")[0]
    if root in YIELDING:
        return is_called and name == root and not callable(theirs)
    return root in FUNCTIONS and (is_called or callable(theirs))


def _is_column(value: Any, rows: int) -> bool:
    is_sequence = isinstance(value, np.ndarray | pd.Series | pd.Categorical | list)
    return is_sequence and len(value) == rows and np.ndim(value) == 1


def _other_table(other: pd.DataFrame, name: str, table: pd.DataFrame, text: str) -> pd.DataFrame:
    """As much of another frame as a formula uses, as in I(x * other.z)."""
    mentions = re.findall(rf"(?<![\w.]){re.escape(name)}\b(?:\.(\w+)|\[\s*({STRING})\s*\])?", text)
    used = list(dict.fromkeys(attribute or key[1:-1] for attribute, key in mentions))
    if set(used) <= set(other.columns):
        other = other[used]
        other.attrs = {}
    elif all(attribute and attribute not in other.columns for attribute, _ in mentions):
        return other  # as in other.loc[...], which needs its labels
    if len(other) != len(table):
        return other
    # The table's own columns are renumbered, and pandas pairs values by their labels.
    places = aligned(pd.Series(range(len(other)), other.index), table, repr(name))
    return other.iloc[places.to_numpy()].reset_index(drop=True)


def has_dot(text: str) -> bool:
    """Whether a formula has the lone dot that stands for columns."""
    return any(match["dot"] for match in _TOKEN.finditer(text))


def quoted(name: str) -> str:
    """A column's name as it must be written in a formula."""
    plain = name.replace(".", "_").isidentifier() and not name.startswith(".")
    return name if plain else f"`{name}`"


def aligned(values: Any, table: pd.DataFrame, what: str) -> pd.Series:
    """One value a row, given beside the table. A Series is matched by its index, and anything else by position."""
    if isinstance(values, pd.Series) and not values.index.equals(table.index):
        if not values.index.is_unique or not table.index.isin(values.index).all():
            raise FitqError(f"The index of {what} does not match that of the data. Put it in the data as a column.")
        return values.reindex(table.index)
    if np.ndim(values) != 1 or len(values) != len(table):
        raise FitqError(f"{what} must be a column's name or have one value for each of the {len(table):,} rows.")
    return pd.Series(values.array if isinstance(values, pd.Series) else values, table.index, copy=True)
