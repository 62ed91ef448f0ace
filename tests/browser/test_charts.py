import pytest
from playwright.sync_api import expect

from tests.display.samples import AWKWARD, bins, every_chart

ROWS = "result.widget().rows.index.tolist()"


@pytest.fixture
def chart(lab):
    return lab.show("result = Sample(binned_parts)\nresult")


def points(widget):
    return widget.locator(".points_marks path")


def centre(point):
    box = point.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def drag_over(widget, first, last):
    mouse = widget.page.mouse
    (left, y), (right, _) = centre(points(widget).nth(first)), centre(points(widget).nth(last))
    mouse.move(left - 8, y)
    mouse.down()
    mouse.move(right + 8, y, steps=3)
    mouse.up()


def test_selectors_work_while_the_kernel_is_busy_and_keep_their_choice(lab, chart):
    busy = lab.start("import time\nprint('busy', flush=True)\ntime.sleep(60)")
    expect(busy).to_contain_text("busy")
    chart.get_by_label("Bins", exact=True).select_option(label="20")
    chart.get_by_label("Term", exact=True).select_option(label="x")
    expect(chart.get_by_text("Along x")).to_be_visible()
    expect(points(chart)).to_have_count(20)
    lab.command("notebook:interrupt-kernel")
    expect(busy).to_contain_text("KeyboardInterrupt")


def test_clicking_and_brushing_give_rows_in_python(lab, chart):
    mouse = lab.page.mouse
    chart.scroll_into_view_if_needed()
    mouse.click(*centre(points(chart).nth(3)))
    assert lab.value(ROWS) == "[3]"

    drag_over(chart, 5, 7)
    expect(chart.get_by_text("3 bins selected")).to_be_visible()
    assert lab.value(ROWS) == "[5, 6, 7]"

    lab.page.keyboard.down("Shift")
    drag_over(chart, 6, 8)
    drag_over(chart, 5, 6)
    lab.page.keyboard.up("Shift")
    assert lab.value(ROWS) == "[5, 6, 7, 8]"

    chart.get_by_label("Term", exact=True).select_option(label="x")
    assert lab.value(ROWS) == "[]"


@pytest.mark.parametrize("afresh", ["run again", "reload"])
def test_python_keeps_no_rows_that_do_not_look_selected(jupyter, new_page, afresh):
    notebook = jupyter.open(new_page())
    notebook.run("from tests.display.samples import *\nresult = Sample(binned_parts)\nresult.widget();")
    chart = notebook.show("result")
    chart.get_by_label("Bins", exact=True).select_option(label="20")
    expect(points(chart)).to_have_count(20)
    drag_over(chart, 2, 3)
    assert notebook.value(ROWS) == "[2, 3]"
    if afresh == "reload":
        notebook.saved()
        notebook.page.reload()
        notebook.ready()
    else:
        notebook.command("notebook:run-cell")
    expect(points(chart)).to_have_count(10)
    assert notebook.value(ROWS) == "[]"
    notebook.close()


def test_a_folded_table_follows_the_selector_and_stays_open(lab):
    widget = lab.show("Sample(tabulated_parts)")
    widget.get_by_text("Table of bins").click()
    expect(widget.locator("tbody:visible")).to_have_count(3)
    widget.get_by_label("Bins", exact=True).select_option(label="5")
    expect(widget.locator("tbody:visible")).to_have_count(5)


def test_bins_are_explored_and_selected_by_keyboard(lab, chart):
    plot = chart.get_by_role("application")
    for key in ["ArrowRight", "Enter", "End", "Space"]:
        plot.press(key)
    expect(chart.locator(".fq-tip div")).to_have_text(
        ["fitted", "1", "Residual", f"{bins(10).y[9]:.4g}".replace("-", "−")]
    )
    assert lab.value(ROWS) == "[0, 9]"
    plot.press("Escape")
    assert lab.value(ROWS) == "[]"


def test_points_outside_differ_in_colour_and_shape(lab):
    chart = lab.show("Sample(lambda: [Figure(lambda: every_chart()['binned'], 'Forty bins')])")
    looks = points(chart).evaluate_all(
        "all => all.map(p => [p.__data__.datum.outside, p.getAttribute('fill'), p.getAttribute('d')])"
    )
    (_, *inside), (_, *outside) = sorted(set(map(tuple, looks)))
    assert all(one != other for one, other in zip(inside, outside, strict=True))


def test_every_chart_draws_with_awkward_names(lab):
    figures = "[Figure(lambda spec=spec: spec, kind) for name in AWKWARD for kind, spec in every_chart(name).items()]"
    widget = lab.show(f"import ipywidgets\nipywidgets.VBox([Sample(lambda: {figures}).widget()])")
    texts = widget.locator(".fq-plot svg").all_text_contents()
    names = [name for name in AWKWARD for _ in every_chart()]
    assert all(name in text for name, text in zip(names, texts, strict=True))

    widget.get_by_role("application").first.hover()
    expect(widget.locator(".fq-tip div").first).to_have_text(AWKWARD[0])
    assert widget.locator("img, script, mjx-container").count() == 0
