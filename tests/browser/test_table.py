import csv
import io

import pytest
from playwright.sync_api import expect

from tests.display.samples import AWKWARD


@pytest.fixture
def table(lab):
    return lab.show("result = Sample(table_parts)\nresult")


def names(widget):
    return widget.locator("tbody th .fq-text")


def copied(widget, form):
    """What pasting gives after the button is clicked."""
    widget.locator(".fq-status").evaluate("status => status.replaceChildren()")
    widget.get_by_role("button", name=f"Copy as {form}").click()
    expect(widget.get_by_text("Copied")).to_be_visible()
    box = widget.evaluate_handle("root => root.appendChild(document.createElement('textarea'))")
    box.press("ControlOrMeta+v")
    return box.evaluate("box => (box.remove(), box.value)")


@pytest.mark.parametrize("key", [None, "Enter", "Space"])
def test_sorts_on_numbers_with_blanks_last(table, key):
    # AIC is a: 1,000.5, b: 99.2, c: blank, d: −5.0, e: 200.0, which as text would sort differently.
    heading = table.get_by_role("button", name="AIC")
    for order, direction in [("dbeac", "ascending"), ("aebdc", "descending"), ("abcde", None)]:
        heading.press(key) if key else heading.click()
        expect(names(table)).to_have_text(list(order))
        assert heading.locator("..").get_attribute("aria-sort") == direction


def test_sorts_names_naturally(lab):
    table = lab.show("Sample(lambda: table_parts(['m10', 'm2', 'B', 'a', 'm1']))")
    table.get_by_role("button", name="Model").click()
    expect(names(table)).to_have_text(["a", "B", "m1", "m2", "m10"])


def test_bars_best_row_and_explained_blank(table):
    widths = table.locator(".fq-share").evaluate_all("bars => bars.map(b => b.offsetWidth / b.parentNode.offsetWidth)")
    assert widths == pytest.approx([0.1, 0.5, 0.25, 0, 1], abs=0.02)
    expect(table.locator(".fq-best th")).to_have_text("d best")
    expect(table.locator("[data-blank]")).to_have_attribute("title", "It has no likelihood.")
    expect(table.get_by_text("It has no likelihood.")).to_be_visible()


def test_a_row_opens_is_read_from_python_and_moves_with_a_sort(lab, table):
    assert lab.value("result.widget().selected") == "None"
    opener = table.get_by_role("button", name="e", exact=True)
    opener.press("Enter")
    expect(table.locator(".fq-opened svg")).to_be_visible()
    expect(opener).to_have_attribute("aria-expanded", "true")
    assert lab.value("result.widget().selected") == "'E'"
    table.get_by_role("button", name="AIC").click()
    expect(table.locator("tbody:has(+ .fq-opened) th")).to_have_text("e")
    opener.click()
    expect(table.locator(".fq-opened")).to_have_count(0)


def test_a_row_whose_details_fail_says_so(lab):
    table = lab.show("Sample(lambda: [Table(pd.DataFrame({'name': ['a']}), details=lambda row: 1 / 0)])")
    table.get_by_role("button", name="a", exact=True).click()
    expect(table.locator(".fq-opened")).to_contain_text("division by zero")


def test_copies_unrounded_csv_in_the_order_shown(table):
    table.get_by_role("button", name="AIC").click()
    lines = ["Model,AIC,Share,Description", "d,-5,0,", "b,99.25,0.5,", "e,200,1,", "a,1000.5,0.1,b", "c,,0.25,"]
    assert copied(table, "CSV").splitlines() == lines


def test_awkward_names_stay_text_when_shown_and_copied(lab):
    table = lab.show("Sample(lambda: table_parts(AWKWARD))")
    expect(names(table)).to_have_text(AWKWARD)
    assert table.locator("img, script, mjx-container").count() == 0

    rows = list(csv.reader(io.StringIO(copied(table, "CSV"))))
    assert [row[0] for row in rows[1:]] == [*AWKWARD[:3], "'=SUM(A1)", AWKWARD[4]]

    assert copied(table, "Markdown").splitlines()[:5] == [
        "| Model | AIC | Share | Description |",
        "| :--- | ---: | ---: | :--- |",
        r"| \</script\>\<img src=x onerror=alert(1)\> | 1,000.5 | 10.0% | a\$b + c\$d |",
        r"| a\$b + c\$d | 99.2 | 50.0% |  |",
        r"| x.y\[0\] | – \[a\] | 25.0% |  |",
    ]
    latex = copied(table, "LaTeX").splitlines()
    assert latex[0] == r"\begin{tabular}{lrr}"
    assert latex[5:8] == [
        r"a\$b + c\$d & 99.2 & 50.0\% \\",
        r"x.y{[}0] & -- {[}a] & 25.0\% \\",
        r"=SUM(A1) & $-$5.0 & 0.0\% \\",
    ]


def test_copies_keep_formulas_and_footnotes(table):
    assert copied(table, "Markdown").endswith("\n\n\\[a\\] It has no likelihood.\n")
    assert copied(table, "LaTeX").endswith("\\end{tabular}\n\na: b\n\n{[}a] It has no likelihood.\n")


def test_a_copy_of_a_cut_table_says_so(lab):
    table = lab.show("Sample(lambda: [Table(pd.DataFrame({'n': range(230)}))])")
    for form in ["CSV", "Markdown", "LaTeX"]:
        assert "and 30 more rows" in copied(table, form).splitlines()[-1]


def test_two_views_show_one_selection(lab, table):
    other = lab.show("result")
    table.get_by_role("button", name="a", exact=True).click()
    other.get_by_role("button", name="e", exact=True).click()
    for view in (table, other):
        expect(view.locator("[aria-current] th")).to_have_text(["e"])
