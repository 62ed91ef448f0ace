"""Reading responses and predictions from a lazy table, and checking them in one query."""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from operator import and_
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from ...errors import FitqError, listing, plural
from ...families import FAMILIES, Distribution, Family
from ...frames import alphabetical
from ..shared.adoption import FRACTIONAL, Caveats, labelled
from ..shared.dataset import impossible_means, refuse_means
from ..shared.exposure import refuse_exposure
from .column import LazyColumn
from .model import LazyModel, LazyObservations, LazySpec
from .rows import LazyRows

_NO_LIKELIHOOD = Caveats(
    {"likelihood": "A lazy table gives no likelihood, since its engine has no gamma function. Compare deviances."}
)
_NO_SPREAD = Caveats({"distribution": "The spread of a lazy table's responses is not estimated. Give it in `hold`."})


def is_lazy(data: Any) -> bool:
    return isinstance(nw.from_native(data, pass_through=True), nw.LazyFrame)


def read_lazy(
    data: Any,
    given: Mapping[str, Any],
    family: Family,
    hold: Mapping[str, float],
    event: Any,
    in_sample: bool,
    caveats: Caveats,
) -> LazyModel:
    """`given` maps each argument of `from_predictions` that was given to the name of its column."""
    _refuse_unsupported(given, family, hold)
    table = LazyRows(data)
    y, event = _response(table, given["y"], family, event)
    columns = {what: y if what == "y" else table.numbers(name) for what, name in given.items()}
    rows, found = _checked(table, columns, family, given)
    observed = _observations(rows, columns, family, found, given["y"], event)
    notes = [f"Dropped {plural(rows.dropped, 'row')} with a missing value or no weight."] * bool(rows.dropped)
    notes += [f"The event is {given['y']} = {event!r}."] * (event is not None)
    spec = LazySpec(
        f"{given['y']} ~ {given['predicted']}",
        family,
        observed,
        rows,  # type: ignore[arg-type]
        (),
        hold,
        given=columns["predicted"],  # type: ignore[arg-type]
        fitted_to_rows=in_sample,
        notes=tuple(notes),
    )
    shape = {each.name: hold.get(each.name, 1.0) for each in family.shapes}
    distribution = Distribution(family, {"mu": columns["predicted"], **shape}, observed.weights)
    if found["fractional counts"]:
        caveats |= FRACTIONAL
    if len(hold) < len(shape):
        caveats |= _NO_SPREAD
    model = LazyModel(spec, None, distribution, exposure=columns.get("exposure", 1.0))
    return labelled(model, "predictions", caveats | _NO_LIKELIHOOD)  # type: ignore[return-value]


def _refuse_unsupported(given: Mapping[str, Any], family: Family, hold: Mapping[str, float]) -> None:
    if values := [what for what, name in given.items() if not isinstance(name, str)]:
        raise FitqError(f"With a lazy table, `{values[0]}` must be the name of one of its columns.")
    if not family.exponential:
        able = listing((name for name, each in FAMILIES.items() if each.exponential), 10)
        raise FitqError(f"The {family.name} family needs the rows. A lazy table takes {able}.")
    if free := [name for name in family.deviance_depends_on if name not in hold]:
        raise FitqError(
            f"Estimating the {family.name} family's {free[0]} needs the rows. Give it, as in hold={{{free[0]!r}: 1.5}}."
        )


def _response(table: LazyRows, name: str, family: Family, event: Any) -> tuple[LazyColumn, str | None]:
    """The response as numbers, and the level that counts as 1 if it had labels."""
    dtype = table.dtype(name)
    if not family.trials or (event is None and (dtype.is_numeric() or dtype == nw.Boolean)):
        return table.numbers(name), None
    one = LazyColumn(nw.col(name).is_null(), logical=True)
    levels = {str(each): each for each in table.aggregate({"n": ("sum", one)}, [table.labels(name)])["key0"].dropna()}
    order = [each for each in dtype.categories if each in levels] if dtype == nw.Enum else alphabetical(levels)
    event = order[-1] if event is None and order else str(event)
    if len(levels) != 2 or event not in levels:
        raise FitqError(
            f"A binomial response needs two levels, one of them {event!r}, but {name!r} has {listing(order)}."
        )
    is_event = (nw.col(name) == levels[event]).cast(nw.Float64)
    return LazyColumn(nw.when(~nw.col(name).is_null()).then(is_event)), event


def _checked(
    table: LazyRows, columns: Mapping[str, LazyColumn], family: Family, names: Mapping[str, str]
) -> tuple[LazyRows, dict[str, float]]:
    """The usable rows, and how many of them have each peculiarity."""
    weights = [columns[what] for what in ("weights", "freq_weights") if what in columns]
    present = [LazyColumn(~each.number.fill_nan(None).is_null(), logical=True) for each in columns.values()]
    usable = reduce(and_, [*present, *(each != 0 for each in weights)])
    faults = _peculiarities(columns, family)
    wanted = {name: ("sum", np.where(usable & fault, 1, 0)) for name, fault in faults.items()}
    wanted |= {"used": ("sum", np.where(usable, 1, 0)), "all": ("sum", np.where(usable, 1, 1))}
    found = dict.fromkeys(("no exposure", "fractional counts"), 0.0) | table.totals(wanted)  # type: ignore[arg-type]
    _refuse_faults(found, family, names)
    return replace(table, usable=usable, used=int(found["used"]), dropped=int(found["all"] - found["used"])), found


def _peculiarities(columns: Mapping[str, Any], family: Family) -> dict[str, Any]:
    y, weights = columns["y"], columns.get("weights", 1.0)
    found = {f"infinite {what}": ~np.isfinite(each) for what, each in columns.items()}
    found |= {"impossible means": impossible_means(columns["predicted"], family), "fractional y": y != np.rint(y)}
    found["impossible y"] = impossible_means(y, family)
    for what in {"weights", "freq_weights"} & columns.keys():
        found[f"negative {what}"] = columns[what] < 0
        found[f"fractional {what}"] = columns[what] != np.rint(columns[what])
    if "exposure" in columns:
        found["no exposure"] = columns["exposure"] <= 0
    if family.measure == "counts":
        total = y * weights if family.averages else y
        found["fractional counts"] = (y != np.rint(y)) & (np.abs(total - np.rint(total)) > 1e-2)
    return found


def _refuse_faults(found: Mapping[str, float], family: Family, names: Mapping[str, str]) -> None:
    if not found["used"] > 0:
        raise FitqError("There are no rows with a response, a prediction and some weight. Check the table's filter.")
    for what, name in names.items():
        for fault in ("infinite", "negative"):
            if count := found.get(f"{fault} {what}"):
                raise FitqError(f"{name!r} is {fault} in {plural(count, 'row')}. Filter those out of the table.")
    if count := found["impossible y"]:
        raise FitqError(
            f"The {family.name} family needs {family.support}, but {names['y']!r} is otherwise in "
            f"{plural(count, 'row')}. Filter those out, or choose another family."
        )
    refuse_means(found["impossible means"], family)
    refuse_exposure(found["no exposure"], names.get("exposure", ""))


def _observations(
    rows: LazyRows,
    columns: Mapping[str, LazyColumn],
    family: Family,
    found: Mapping[str, float],
    name: str,
    event: str | None,
) -> LazyObservations:
    """Weights mean what they do in `fit`: a row is an average of that many, unless whole counts say it is repeated."""
    weights, frequencies = (
        replace(columns[what], whole=not found[f"fractional {what}"]) if what in columns else 1.0
        for what in ("weights", "freq_weights")
    )
    y: Any = columns["y"]
    if "weights" not in columns or (family.averages and (family.measure != "counts" or found["fractional y"])):
        return LazyObservations(y, name, weights, frequencies, event, rows=rows)
    return LazyObservations(y, name, 1.0, frequencies * weights, event, frequencies, rows)
