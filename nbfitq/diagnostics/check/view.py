"""The dashboard that `check` shows."""

from collections.abc import Mapping, Sequence
from functools import partial

import pandas as pd

from ...display.formats import p_value
from ...display.parts import Column, Figure, Part, Reading, Section, SideBySide, Table, Text, Tone
from ...errors import plural
from .finding import Finding

_MOST_OPEN = 2  # findings that are shown in full; the rest are folded away
_CLEAR = 0.001
_JUDGED = {"problem": "more than chance", "tiny": "significant, but tiny", "passed": "within chance"}
_TONES: dict[str, Tone] = {"problem": "bad", "tiny": "warning", "passed": "good"}


def parts(findings: Sequence[Finding], alpha: float, pictures: Sequence[Figure]) -> list[Part]:
    flagged = by_priority([each for each in findings if each.flagged(alpha)])
    shown = [each for each in flagged if each.check == flagged[0].check][:_MOST_OPEN]
    page: list[Part] = [verdict(findings, alpha)]
    page += [Section(_heading(each), _details(each, alpha)) for each in shown]
    if rest := [Section(_heading(each), _words(each, alpha)) for each in flagged if each not in shown]:
        page.append(Section(f"{plural(len(rest), 'further finding')}, perhaps with the same cause", rest, True))
    if findings:
        page.append(Section("All checks", [findings_table(findings, alpha)]))
    if pictures:
        page.append(Section("Residuals", [SideBySide(pictures)], collapsed=bool(shown)))
    return page


def by_priority(findings: Sequence[Finding]) -> list[Finding]:
    """Clear faults before doubtful ones, and among each the checks' own order, which puts causes before effects."""
    stages = list(dict.fromkeys(each.of_mean or each.check for each in findings))
    return sorted(
        findings,
        key=lambda each: (
            not each.failed,
            each.adjusted > _CLEAR,
            stages.index(each.of_mean or each.check),
            each.p_value,
        ),
    )


def verdict(findings: Sequence[Finding], alpha: float) -> Reading:
    tests = plural(sum(each.p_value >= 0 and each.weight > 0 for each in findings), "test")
    flagged = by_priority([each for each in findings if each.flagged(alpha) and each.weight])
    if len(flagged) == 1:
        rate = f"A model that is right fails by chance up to about {100 * alpha:.3g}% of the time."
        return Reading(f"One problem: {_clause(flagged[0])}.", "bad", "" if flagged[0].failed else rate)
    if flagged:
        detail = "Mend that and check again, since one fault often sets off several checks."
        return Reading(f"{len(flagged)} checks fail. Above all, {_clause(flagged[0])}.", "bad", detail)
    if not any(each.p_value >= 0 for each in findings):
        return Reading("Nothing could be tested.", "neutral", "The notes say why.")
    if tiny := by_priority([each for each in findings if each.significant(alpha)]):
        detail = f"The misfit in {tiny[0].label} is significant, but tiny. {tiny[0].size}"
        return Reading(f"No problem that matters in {tests}.", "good", detail)
    return Reading(f"No problem found in {tests}.", "good", "The gaps between model and data are within chance.")


def findings_frame(findings: Sequence[Finding], alpha: float) -> pd.DataFrame:
    rows = [
        (
            *(each.check, each.term, each.part, each.p_value, each.adjusted),
            *(each.flagged(alpha), _state(each, alpha) == "tiny", each.size),
            each.advice[0].code or each.advice[0].text if each.advice and each.flagged(alpha) else "",
        )
        for each in findings
    ]
    names = ["check", "term", "part", "p_value", "p_adjusted", "flagged", "tiny", "size", "next_step"]
    return pd.DataFrame(rows, columns=names).astype({"p_value": float, "p_adjusted": float, "flagged": bool})


def findings_table(findings: Sequence[Finding], alpha: float) -> Table:
    labelled = {each.label: each for each in findings}
    states = {label: _state(each, alpha) for label, each in labelled.items()}
    frame = findings_frame(findings, alpha).set_axis(list(labelled))
    frame = frame.assign(state=list(states.values()), brief=[_brief(each, alpha) for each in findings])
    rounded = [each.of_one_row for each in findings]
    frame.loc[rounded, ["p_value", "p_adjusted"]] = frame.loc[rounded, ["p_value", "p_adjusted"]].round(4)
    columns = [
        Column("state", "Result", "text"),
        Column("brief", "Size", "text", hint="Open the row for more"),
        Column("p_value", "p", "p", hint="For this test alone"),
        Column("p_adjusted", "Adjusted p", "p", hint="Allowing for the number of tests, by Holm's method"),
    ]
    tones = {label: _TONES[state] for label, state in states.items()}
    return Table(frame, columns, index="Check", tones=tones, details=partial(_opened, labelled, alpha))


def _opened(labelled: Mapping[str, Finding], alpha: float, label: str) -> list[Part]:
    return _details(labelled[label], alpha)


def _details(finding: Finding, alpha: float) -> list[Part]:
    state, p = _state(finding, alpha), finding.adjusted
    size = f"{finding.size} That is {_JUDGED[state]} (adjusted {p_value(p)})." if p >= 0 else finding.size
    figure = [finding.figure] if finding.figure else []
    return [Text(size), *figure, *(finding.advice if state == "problem" else ())]


def _brief(finding: Finding, alpha: float) -> str:
    """The worst of many places looks alarming even by chance, so it is not shown for a test that passed."""
    return finding.brief if finding.significant(alpha) or not finding.local else ""


def _words(finding: Finding, alpha: float) -> list[Part]:
    return [part for part in _details(finding, alpha) if part is not finding.figure]


def _state(finding: Finding, alpha: float) -> str:
    return "problem" if finding.flagged(alpha) else "tiny" if finding.significant(alpha) else "passed"


def _clause(finding: Finding) -> str:
    return f"in the {finding.part} part, {finding.problem}" if finding.part else finding.problem


def _heading(finding: Finding) -> str:
    return f"{finding.check.capitalize()}: {_clause(finding)}"
