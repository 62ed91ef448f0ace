"""Reading the structure of a formula whose columns have been given aliases."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from math import comb
from typing import Any

from formulaic.parser import DefaultFormulaParser
from formulaic.parser.types import ASTNode, Term

from ..errors import FitqError
from ..limits import enforce
from .names import STRING

_PARSER = DefaultFormulaParser(feature_flags=set())
_CALL = re.compile(rf"{STRING}|(?<![\w.])(\w+)\(")
_MARK = re.compile(rf"{STRING}|`[^`]*`|\|\||%in%|!(?=\s*(?:is_na)?\()|[][(){{}}|~^;]")
_IN_PYTHON = {"^": "**", "%in%": " in ", "!": "~"}


@dataclass(frozen=True)
class Group:
    """(effects | grouping), with the grouping's factors crossed."""

    effects: str
    grouping: tuple[str, ...]
    correlated: bool


@dataclass(frozen=True)
class Side:
    """The right-hand side of a formula."""

    fixed: tuple[Term, ...]
    offsets: tuple[str, ...]
    groups: tuple[Group, ...]
    calls: tuple[str, ...]  # smooths, fields and the like

    @property
    def groupings(self) -> list[str]:
        return [factor for group in self.groups for factor in group.grouping]

    @property
    def expressions(self) -> list[str]:
        """All the code that it evaluates."""
        factors = [factor.expr for term in self.fixed for factor in term.factors]
        slopes = [each for group in self.groups for each in parse_side(group.effects).expressions]
        return [*factors, *self.offsets, *self.calls, *slopes, *self.groupings]


def _marks(text: str) -> Iterator[tuple[re.Match[str], list[tuple[int, bool]]]]:
    """Each bracket and operator of interest, with the open brackets around it: where, and whether inside code."""
    stack: list[tuple[int, bool]] = []
    for mark in _MARK.finditer(text):
        if mark[0] in ")]}":
            if not stack or text[stack[-1][0]] + mark[0] not in ("()", "[]", "{}"):
                raise FitqError(f"The formula has a {mark[0]!r} that closes nothing. Check its brackets.")
            yield mark, stack
            stack.pop()
        elif mark[0] in "([{":
            is_call = mark[0] != "(" or re.match(r"[\w\])]", text[max(mark.start() - 1, 0)]) is not None
            stack.append((mark.start(), is_call or bool(stack and stack[-1][1])))
            enforce("levels of brackets", len(stack), "Simplify the formula.")
        else:
            yield mark, stack
    if stack:
        raise FitqError(f"The formula has a {text[stack[-1][0]]!r} that is never closed. Check its brackets.")


def split(text: str, separator: str) -> list[str]:
    """The pieces of the text between separators that are outside brackets and quotes."""
    cuts = [mark.start() for mark, stack in _marks(text) if mark[0] == separator and not stack]
    return [text[a + 1 : b].strip() for a, b in zip([-1, *cuts], [*cuts, len(text)], strict=True)]


def with_python_operators(text: str, in_code: bool = False) -> str:
    """The text with R's ^, %in% and ! as Python writes them, inside code. Python's own ^ is a bitwise operation."""
    found = [mark for mark, stack in _marks(text) if mark[0] in _IN_PYTHON and (in_code or (stack and stack[-1][1]))]
    for mark in reversed(found):
        text = text[: mark.start()] + _IN_PYTHON[mark[0]] + text[mark.end() :]
    return text


@lru_cache(maxsize=256)
def parse_side(text: str, kinds: frozenset[str] = frozenset()) -> Side:
    """`kinds` are the functions that make terms of their own."""
    if re.search(r"-\s*offset\(", text):
        raise FitqError("An offset cannot be subtracted. Put the sign inside it, as in + offset(-x).")
    found: dict[str, list[Any]] = {"fixed": [], "offset": [], "_group_": [], "calls": []}
    specials = {"offset", "_group_", *kinds}
    for term in parse_terms(_with_groups_as_calls(with_python_operators(text))):
        special = [each for factor in term.factors for each in _CALL.finditer(factor.expr) if each[1] in specials]
        if special and (len(term.factors) > 1 or special[0].start()):
            raise FitqError(
                "Offsets, smooths, random effects and fields must stand alone, joined to the other terms by +. "
                "For a slope that varies by group write (x | g), and for a curve, s(x, by=f)."
            )
        kind = "fixed" if not special else "calls" if special[0][1] in kinds else special[0][1]
        found[kind].append(term.factors[0].expr if special else term)
    offsets = tuple(f"({call.removeprefix('offset(')}" for call in found["offset"])
    groups = tuple(
        group for call in found["_group_"] for group in _groups(*ast.literal_eval(call.removeprefix("_group_")))
    )
    return Side(tuple(found["fixed"]), offsets, groups, tuple(found["calls"]))


def parse_terms(text: str) -> list[Term]:
    """formulaic's terms, lowest order first."""
    if not text.strip():
        raise FitqError("The formula has no terms where some are needed. For the intercept alone, write 1.")
    try:
        _count_terms(_PARSER.get_ast(text))
        return sorted(_PARSER.get_terms(text).root, key=lambda term: term.degree)
    except FitqError:
        raise
    except Exception as error:  # formulaic passes on whatever Python's own parser raises
        reason = str(error).strip().split("\n")[0].rstrip(".")
        raise FitqError(
            f"The formula cannot be read: {reason}. Join terms with + and put names that have spaces in `backticks`."
        ) from None


def _with_groups_as_calls(text: str) -> str:
    """Rewrite (a | g) as a call, which formulaic will carry through as one factor."""
    bars: dict[int, re.Match[str]] = {}
    pieces, done = [], 0
    for mark, stack in _marks(text):
        if mark[0] in ("|", "||") and not (stack and stack[-1][1]):
            if not stack or bars:
                raise FitqError("Give each random effect its own brackets and one bar, as in y ~ x + (1 | g).")
            bars[stack[-1][0]] = mark
        elif mark[0] == ")" and (bar := bars.pop(start := stack[-1][0], None)):
            effects, grouping = text[start + 1 : bar.start()].strip(), text[bar.end() : mark.start()].strip()
            pieces += [text[done:start], f" _group_({effects!r}, {grouping!r}, {bar[0] == '|'})"]
            done = mark.end()
    return "".join([*pieces, text[done:]])


def _groups(effects: str, grouping: str, correlated: bool) -> list[Group]:
    """One for each level of nesting: a/b is a and a:b."""
    nested = [tuple(factor.expr for factor in term.factors) for term in parse_terms(grouping) if term.degree]
    if not nested:
        raise FitqError("A random effect needs a column to group by after the bar, as in (1 | site).")
    return [Group(effects, factors, correlated) for factors in nested]


def _count_terms(node: Any) -> int:
    """At most how many terms a parse tree makes. Refuses an explosion before formulaic would expand it."""
    spine = []
    while isinstance(node, ASTNode):  # long sums lean left, so walk down them without recursing
        spine.append(node)
        node = next(iter(node.args), None)
    count, first = 1, node
    for node in reversed(spine):
        symbol, others = node.operator.symbol, list(node.args)[1:]
        other = _count_terms(others[0]) if others else 0
        if symbol in ("**", "^"):
            count = _power(count, str(first), str(others[0]))
        else:
            count = {":": count * other, "*": count * other + count + other, "-": count}.get(symbol, count + other)
        enforce("terms", count, "Ask for fewer interactions.")
    return count


def _power(terms: int, first: str, exponent: str) -> int:
    if terms == 1:
        raise FitqError(
            f"In a formula, {first}^{exponent} means just {first}. For the power, write I({first}**{exponent})."
        )
    if not exponent.isdecimal() or not 0 < int(exponent) < 20 or terms ** int(exponent) > 50_000:
        raise FitqError(
            f"Interactions of order {exponent} among {terms} terms cannot be formed. Use a lower whole order."
        )
    return sum(comb(terms, order) for order in range(1, int(exponent) + 1))
