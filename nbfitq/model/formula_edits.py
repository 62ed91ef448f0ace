"""Editing a formula as R's `update` does: a dot stands for what was there."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..errors import FitqError, unknown
from ..formula.names import STRING
from ..formula.sides import NAMED
from ..formula.syntax import split

_QUOTED = rf"{STRING}|`[^`]*`"
_DOT = re.compile(rf"{_QUOTED}|(?<![\w.)\]])(?P<dot>\.)(?![\w.])")
_MARK = re.compile(rf"{_QUOTED}|[][(){{}}*/^:|+-]")
_ABSENT = {"zi": "0", "phi": "1"}  # the formula that means none, as in glmmTMB


class _Formulas(NamedTuple):
    response: str
    unnamed: list[str]  # right-hand sides
    named: dict[str, str]

    @classmethod
    def read(cls, text: str, response: str = "") -> "_Formulas":
        """`response` is the model's, which may itself be called zi or phi."""
        written, unnamed, named = "", [], {}
        for piece in split(text, ";"):
            *left, right = split(piece, "~")
            if len(left) > 1 or not right:
                raise FitqError(f"{piece!r} is not a formula. Write it as in '. ~ . + x'.")
            if left and left[0] in NAMED and left[0] != response:
                named[left[0]] = right
            else:
                written = written or "".join(left)
                unnamed.append(right)
        return cls(written, unnamed, named)

    def __str__(self) -> str:
        named = (f"{name} ~ {side}" for name, side in self.named.items() if side != _ABSENT[name])
        return "; ".join([*(f"{self.response} ~ {side}" for side in self.unnamed), *named])


def edited(formula: str, change: str | Sequence[str], link: str | Sequence[str] | None = None) -> str:
    """Any formula that the change leaves out is kept. One without a name serves for both parts of a delta model,
    but its offset only for the second or, under the Poisson link, the first.
    """
    pieces = [change] if isinstance(change, str) else change
    if not isinstance(pieces, list | tuple) or not all(isinstance(piece, str) for piece in pieces):
        raise FitqError(f"The formula is text, as in update('. ~ . + x'), not {type(change).__name__}.")
    old = _Formulas.read(formula, split(formula, "~")[0])
    new = _Formulas.read("; ".join(pieces), old.response)
    before, after = old.unnamed, new.unnamed or ["."]
    if len(before) != len(after):
        offset_part = 0 if link == "poisson" else 1
        before, after = _for_each_part(before, offset_part), _for_each_part(after, offset_part)
    if len(before) != len(after):
        raise FitqError("Give one formula or, for a delta family, one for each of its two parts.")
    unnamed = [_side(was, now) for was, now in zip(before, after, strict=True)]
    is_shared = len(set(unnamed)) == 1 and not any(map(_is_offset, _summands(unnamed[0])))
    named = old.named | {name: _side(old.named.get(name, "1"), side) for name, side in new.named.items()}
    response = _filled(new.response or ".", old.response)
    return str(_Formulas(response, unnamed[:1] if is_shared else unnamed, named))


def _for_each_part(sides: list[str], offset_part: int) -> list[str]:
    if len(sides) > 1:
        return sides
    start = "." if sides[0][0] in "+-" else ""
    others = " ".join([start, *(term for term in _summands(sides[0]) if not _is_offset(term))])
    return [sides[0] if part == offset_part else others.strip().removeprefix("+ ") or "1" for part in range(2)]


def _is_offset(term: str) -> bool:
    return term[2:].startswith("offset(")


def _side(old: str, new: str) -> str:
    terms: list[str] = []  # each with its sign
    for term in _summands(f". {new}" if new[0] in "+-" else new):
        if term == "+ .":
            terms += _summands(old)
        elif term[0] == "-" and term[2:] not in ("0", "1"):
            terms = _without(terms, term[2:])
        elif _key(term) not in map(_key, terms):
            terms.append(_filled(term, f"({old})"))
    if len(terms) > 1 and terms[0] == "+ 1":
        del terms[0]
    if terms and terms[0][0] == "-":
        terms.insert(0, "+ 1")
    return " ".join(terms).removeprefix("+ ") or "1"


def _without(terms: Sequence[str], term: str) -> list[str]:
    """A term that is written out is deleted. One that may lie inside another, as x in x * z, stays subtracted."""
    kept = [each for each in terms if _key(each) != _key(f"+ {term}")]
    if any(_may_contain(each[2:], term) for each in kept):
        return [*kept, f"- {term}"]
    if len(kept) == len(terms):
        raise unknown("term to remove called", term, (each[2:] for each in terms if each[0] == "+"))
    return kept


def _may_contain(term: str, other: str) -> bool:
    is_bracket = term[0] == "(" and len(_cut(term[1:-1], "|")) == 1
    expands = is_bracket or len(_cut(term, "*/^")) > 1
    return term == "." or (expands and all(factor in "".join(term.split()) for factor in _key(other)))


def _key(term: str) -> frozenset[str]:
    """The same for every spacing, and every order of an interaction's factors. It ignores a plus sign."""
    sign = {"-"} if term[0] == "-" else set()
    factors = _cut("".join(term.replace("`", "").split()).lstrip("+-"), ":")
    return frozenset(factor.lstrip(":") for factor in factors) | sign


def _summands(side: str) -> list[str]:
    pieces = _cut(side if side[0] in "+-" else f"+{side}", "+-")[1:]
    if not all(piece[1:].strip() for piece in pieces):
        raise FitqError(f"{side!r} has a + or - with no term after it.")
    return [f"{piece[0]} {piece[1:].strip()}" for piece in pieces]


def _cut(text: str, operators: str) -> list[str]:
    """The text, cut before each of those operators that is outside brackets and quotes."""
    depth, cuts = 0, [0]
    for mark in _MARK.finditer(text):
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        if not depth and mark[0] in operators:
            cuts.append(mark.start())
    return [text[start:end] for start, end in zip(cuts, [*cuts[1:], len(text)], strict=True)]


def _filled(text: str, old: str) -> str:
    return _DOT.sub(lambda match: old if match["dot"] else match[0], text)
