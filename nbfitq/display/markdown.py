"""Parts with nothing nested in them as Markdown, from which Quarto and nbconvert make Word and PDF documents."""

import re
from collections.abc import Sequence

from .grid import SYMBOLS, Cell, is_best, lay_out
from .parts import KeyFigures, Note, Part, Reading, Section, Table, Text
from .text import MOST_ROWS, stat_text


def render(title: str, parts: Sequence[Part], notes: Sequence[str]) -> str:
    small_print = "\n".join(f"- {_inert(note)}" for note in notes)
    return _join([_bold(title), *map(_block, parts), small_print]) + "\n"


def _join(blocks: Sequence[str]) -> str:
    return "\n\n".join(filter(None, blocks))


def _inert(text: str) -> str:
    """Text that starts no markup, mathematics, citation, shortcode or list, and whose quotes stay straight."""
    escaped = re.sub(r"""[\\`*_\[\]<>|$~^&@#{}"']|^[-+:(]""", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"^(\d+|\w|[IVXivx]+)([.)])(?= |$)", r"\1\\\2", escaped)


def _bold(text: str) -> str:
    return f"**{_inert(text)}**" if text.strip() else ""


def _block(part: Part) -> str:
    match part:
        case Reading():
            return " ".join(filter(None, [SYMBOLS[part.tone], _bold(part.text), _inert(part.detail)]))
        case KeyFigures():
            lines = (f"- {_inert(stat.label)}: {_bold(stat_text(stat))} {_inert(stat.hint)}" for stat in part.stats)
            return "\n".join(line.rstrip() for line in lines)
        case Table():
            return _table(part)
        case Text():
            return _join([_inert(part.text), _inert(part.code)])
        case Note():
            return _inert(part.text)
    assert isinstance(part, Section)
    return _bold(part.title)


def _table(table: Table) -> str:
    grid = lay_out(table, MOST_ROWS)
    rows = [[_inert(heading.label) for heading in grid.headings]]
    rows.append(["---:" if heading.numeric else ":---" for heading in grid.headings])
    for label, (name, *values) in grid.rows:
        mark = f"({table.best_label})" if is_best(table, label) else SYMBOLS[table.tones.get(label, "neutral")]
        rows.append([f"{_cell(name)} {_inert(mark)}".strip(), *map(_cell, values)])
    under = [grid.left_out, *(f"{label}: {subtitle}" for label, subtitle in table.subtitles.items() if subtitle)]
    under += [f"[{letter}] {reason}" for reason, letter in grid.footnotes.items()]
    return _join([_bold(table.caption), "\n".join(f"| {' | '.join(row)} |" for row in rows), *map(_inert, under)])


def _cell(cell: Cell) -> str:
    return _inert(f"[{cell.footnote}]" if cell.footnote else cell.text)
