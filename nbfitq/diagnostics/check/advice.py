"""Next steps, as calls that can be pasted."""

import json
import re
from collections.abc import Collection

import numpy as np

from ...display.parts import Text
from ...formula import quoted
from ...formula.reader import Reader
from ...formula.syntax import split
from ...model import Model
from .submodel import Submodel


def refit(sub: Submodel, why: str, *, formula: str = "", family: str = "", link: str = "", data: str = "data") -> Text:
    """The model's own call with those changes or, where that call is unknown, the changes alone."""
    model, weights = sub.model, _weights(sub.model)
    if sub.predictor is None:
        return Text(f"{why.removesuffix(':')}{f' ({family})' if family else ''}.")
    if weights is None:
        changes = {"formula": formula, "family": family, "link": link}
        return Text(why, ", ".join(f"{name}={_literal(value)}" for name, value in changes.items() if value))
    arguments = [_literal(formula or model.formula), data]
    if (name := family or model.family.name) != "gaussian":
        arguments.append(f"family={_literal(name)}")
    links = [each.link.name for each in model.spec.predictors]
    place = model.spec.predictors.index(sub.predictor)
    links[place] = link or links[place]
    if not family and links != [model.family.parameters[each.parameter].links[0] for each in model.spec.predictors]:
        arguments.append(f"link={_literal(links[0] if len(links) == 1 else links)}")
    arguments += [f"{kind}={_literal(column) if column else kind}" for kind, column in weights.items()]
    return Text(why, f"fq.fit({', '.join(arguments)})")


def _weights(model: Model) -> dict[str, str | None] | None:
    """The columns that gave the weights, or None for a foreign model that is more than its formula."""
    spec, observed = model.spec, model.observed
    if isinstance(spec.reader, Reader):
        return spec.reader.weights
    beside = any(np.any(each != 1) for each in (observed.weights, observed.counts))
    beside = beside or any(np.any(each.offset) or each.link.name not in spec.family.links for each in spec.predictors)
    return None if beside or observed.event or spec.reader is None or model.lacks else {}


def adding(sub: Submodel, term: str, instead_of: Collection[str] = ()) -> str:
    """The formula with one more term for this part, in place of any others that stand alone."""
    sides, dropped = split(sub.model.formula, ";"), {_bare(each) for each in (*instead_of, "1")}
    place = min(sub.model.family.parts.index(sub.part), len(sides) - 1)
    response, _, terms = sides[place].partition("~")
    kept = [each for each in _terms(terms) if _bare(each) not in dropped]
    sides[place] = f"{response.strip()} ~ {' + '.join([*kept, term])}".strip()
    return "; ".join(sides)


def _terms(side: str) -> list[str]:
    terms = [""]
    for piece in side.split("+"):
        last = terms[-1]
        unfinished = last.count("(") > last.count(")") or last.count("`") % 2
        terms[-1:] = [f"{last}+{piece}"] if unfinished else [last, piece]
    return [term.strip() for term in terms[1:]]


def _bare(term: str) -> str:
    return re.sub(r"[\s`]", "", term).replace("^", "**")


def written(sub: Submodel, name: str) -> str:
    """A column or an expression, as it must be written in a formula."""
    if name in map(str, sub.model.rows.table.columns):
        return quoted(name)
    return name if re.fullmatch(r"[\w.]+(\(.*\))?", name) else f"I({name})"


def sibling(sub: Submodel, family: str) -> str:
    """The model's family with this part's replaced."""
    return f"delta_{family}" if sub.name else family


def _literal(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)
