"""Terms that are written as a call, such as s(x) or spatial(X, Y), and are more than columns of the design."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from inspect import Parameter, Signature
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import FitqError
from ..latent import LatentTerm
from ..mesh import Mesh
from .columns import numbers
from .evaluation import Columns
from .names import Names


class Encoded(NamedTuple):
    latent: Sequence[LatentTerm]
    fixed: dict[str, Array] | None = None  # the columns, by name, of a fixed term that has the call's name


@dataclass(frozen=True)
class Context:
    """What a call may need to know of the rest of the model."""

    names: Names
    main_effects: frozenset[str]  # the code of each fixed term of its formula that is no interaction
    meshes: dict[Any, Mesh]  # those made so far
    calls: list["CallEncoder"]  # all those of its formula


class CallEncoder:
    """It learns from the first table, and reads any later one in the same way."""

    required: ClassVar[tuple[str, ...]]
    optional: ClassVar[tuple[str, ...]] = ()  # further arguments that need no name
    options: ClassVar[Mapping[str, Any]]  # those that do, with their defaults
    example: ClassVar[str]

    def __init__(self, call: str, context: Context) -> None:
        self.context, self.state = context, dict[str, Any]()
        self.name, self.variables = context.names.restore(call), context.names.variables_in(call)
        node = ast.parse(call, mode="eval").body
        if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Name):
            raise FitqError(f"{call.partition('(')[0]}(...) must stand alone, not as {self.name}.")
        keywords = {each.arg or "**": ast.unparse(each.value) for each in node.keywords}
        try:
            self.code = self._signature().bind(*map(ast.unparse, node.args), **keywords).arguments
        except TypeError as error:
            raise FitqError(f"{node.func.id}(...): {error}. Write {self.example}.") from None
        self.code = {name: code for name, code in self.code.items() if code != "None" or name in self.required}

    def _signature(self) -> Signature:
        parameters = [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in self.required]
        parameters += [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=None) for name in self.optional]
        return Signature(parameters + [Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in self.options])

    @property
    def labels(self) -> list[str]:
        """The code of the arguments whose values only name things, such as groups and times."""
        return []

    @property
    def implied(self) -> list[str]:
        """The code of the columns that it needs as fixed terms, whether or not the formula has them."""
        return []

    @property
    def turn(self) -> int:
        """Calls are encoded in this order, since one may rest on what another makes."""
        return 0

    def encode(self, columns: Columns) -> Encoded:
        raise NotImplementedError

    def spelled(self, parameter: str) -> str:
        """An argument as the user would read it."""
        return self.context.names.restore(self.code[parameter], quote=False)

    def value(self, parameter: str, columns: Columns) -> Any:
        if parameter in self.code:
            return columns.evaluate(self.code[parameter], self.state)
        return self.options[parameter]

    def numbers(self, parameter: str, columns: Columns) -> Array:
        return numbers(self.value(parameter, columns), f"{self.spelled(parameter)!r} in {self.name}", len(columns))

    def flag(self, parameter: str, columns: Columns) -> bool:
        if not isinstance(value := self.value(parameter, columns), bool | np.bool_):
            raise FitqError(f"{parameter}= in {self.name} must be True or False.")
        return bool(value)
