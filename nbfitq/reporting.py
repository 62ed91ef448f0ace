"""Several results in one file, with the author's own text, tables and charts between them."""

from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path

import narwhals.stable.v2 as nw
import pandas as pd

from .display import authored
from .display.authored import Block
from .display.report import block_of, write_report
from .display.result import Result
from .errors import FitqError
from .frames import as_frame


def report(*items: object, path: str | PathLike[str], title: str = "Model report") -> Path:
    """Write results, models, Markdown text, data frames and Altair charts, in order, as one HTML file. Return its path.

    A dict gives headings of your own to its values, as in `{"Main model": model, "Sites": [text, frame]}`.

    The file makes no network request and reads with scripts off; with them on, tables sort and selectors work. It
    records formulas, rows used and dropped, seeds and versions. Results hold summaries only, never rows of the data,
    but your own frames and charts are shown as they are. A failed write leaves an existing file as it was.

    >>> import pathlib, tempfile, nbfitq as fq
    >>> model = fq.fit("y ~ x", {"x": [1, 2, 3, 4, 5], "y": [1, 0, 3, 4, 9]}, family="poisson")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fq.report({"Counts by dose": model}, path=pathlib.Path(folder, "fit.html"), title="Counts").name
    'fit.html'
    """
    found = list(_read(items))
    if not found:
        raise FitqError("There is nothing to report. Give results or models: report(check(model), path='fit.html').")
    records = [record for _, result in found if result is not None for record in result.provenance()]
    return write_report([block for block, _ in found], records, path, str(title))


def _read(item: object) -> Iterator[tuple[Block, Result | None]]:
    """Each block, with the result that it shows, if any."""
    if isinstance(item, Result):
        yield block_of(item), item
    elif isinstance(item, Mapping):
        for heading, inner in item.items():
            yield from _under(str(heading), list(_read(inner)))
    elif isinstance(item, list | tuple):
        for inner in item:
            yield from _read(inner)
    elif (blocks := _authored(item)) is not None:
        yield from ((block, None) for block in blocks)
    else:
        from .adapters import as_model

        yield from _read(as_model(item))


def _authored(item: object) -> list[Block] | None:
    if isinstance(item, str):
        return authored.prose(item)
    if isinstance(item, pd.DataFrame | pd.Series):
        return [authored.table(item)]
    if isinstance(nw.from_native(item, eager_only=True, pass_through=True), nw.DataFrame):
        return [authored.table(as_frame(item))]
    return [authored.picture(item)] if any(kind.__name__ == "TopLevelMixin" for kind in type(item).__mro__) else None


def _under(heading: str, found: list[tuple[Block, Result | None]]) -> Iterator[tuple[Block, Result | None]]:
    """It takes the place of a lone result's title, and stands above the titles of several."""
    if len(found) == 1 or (found and not found[0][0].heading):
        (first, result), *found = found
        yield first._replace(heading=heading), result
    else:
        yield Block(heading, []), None
    yield from found
