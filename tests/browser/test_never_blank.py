"""Wherever a result is shown or reopened, exactly one of its two forms can be seen."""

import copy
from importlib.metadata import version

import nbformat
import pytest
from nbconvert import HTMLExporter
from nbconvert.preprocessors import ExecutePreprocessor
from playwright.sync_api import expect

from tests.browser import hosts
from tests.display.samples import AWKWARD

SETUP = "from tests.display.samples import *"
RESULT = "Sample(lambda: table_parts(AWKWARD) + binned_parts(AWKWARD[1]))"
DOLLARS = "a$b + c$d"


def expect_widget(area):
    expect(area.locator(".fq-live .points_marks path")).to_have_count(10)
    expect(area.locator("table:visible")).to_have_count(1)
    expect(area.locator(".fq-live table")).to_be_visible()
    expect(area.locator("img:visible, .fq-stand-in:visible")).to_have_count(0)


def expect_static(area):
    expect(area.locator("table:visible")).to_have_count(1)
    expect(area.locator("img")).to_be_visible()
    assert area.locator("img").evaluate("image => image.decode().then(() => image.naturalWidth)") > 400
    assert area.locator("td").nth(4).evaluate("cell => getComputedStyle(cell).textAlign") == "right"
    expect(area.locator("td:first-child .fq-text").nth(1)).to_have_text(DOLLARS)
    for excuse in ("model not found", "Loading widget", "Error"):
        assert excuse not in area.inner_text()


@pytest.fixture(scope="module")
def saved(shared_lab):
    shared_lab.show(RESULT)
    content = shared_lab.saved()
    content.cells = content.cells[-1:]
    return content


@pytest.mark.parametrize("app", ["lab", "notebook"])
def test_live_and_after_a_reload(jupyter, new_page, app):
    notebook = jupyter.open(new_page(), app=app)
    area = notebook.run(f"{SETUP}\nresult = {RESULT}\nresult")
    expect_widget(area)
    notebook.saved()
    notebook.page.reload()
    notebook.ready()
    expect_widget(area)
    area.get_by_role("button", name=DOLLARS).click()
    expect(area.locator(".fq-opened svg")).to_be_visible()
    assert notebook.value("result.widget().selected") == repr(DOLLARS.upper())
    assert notebook.page.outside == []
    notebook.close()


@pytest.mark.parametrize(("trusted", "kernel"), [(True, True), (True, False), (False, True), (False, False)])
def test_reopened_without_its_kernel(jupyter, new_page, saved, trusted, kernel):
    content = copy.deepcopy(saved)
    content.metadata["case"] = f"{trusted} {kernel}"  # trust goes by content, so the cases must differ
    if trusted:
        jupyter.trust(content)
    notebook = jupyter.open(new_page(), content, kernel=kernel)
    area = notebook.page.locator(".jp-Cell-outputArea")
    if trusted:
        expect(area).to_contain_text("not found" if kernel else "Loading widget")
    assert notebook.page.locator("#fq-rules").count() == trusted
    expect_static(area)
    assert area.locator("mjx-container").count() == 0
    notebook.close()


@pytest.mark.parametrize("executed_by", ["lab", "nbconvert"])
def test_exported_and_read_offline(new_page, saved, tmp_path, executed_by):
    content = saved
    if executed_by == "nbconvert":
        content = hosts.new_notebook([SETUP, RESULT])
        ExecutePreprocessor().preprocess(content, {"metadata": {"path": hosts.ROOT}})
        assert "widget" not in nbformat.writes(content)
    (tmp_path / "export.html").write_text(HTMLExporter().from_notebook_node(content)[0], encoding="utf-8")
    page = new_page()
    page.goto((tmp_path / "export.html").as_uri())
    expect_static(page.locator(".jp-Cell-outputArea"))


def test_the_export_that_the_menu_makes_by_default(lab, jupyter, new_page):
    folded = "Sample(lambda: [Section('More', [Reading('Folded.')], collapsed=True)], notes=('A note.',))"
    lab.run(f"display({RESULT}, {folded})\ndisplay(Sample(binned_parts), display_id=True);")
    lab.saved()
    page = new_page()
    page.goto(f"{jupyter.url}/nbconvert/html/{lab.path.name}?sanitize_html=true&token={jupyter.token}")
    area = page.locator(".jp-Cell-outputArea")
    expect(area.locator("tr").first.locator("td")).to_have_text(["Model", "AIC", "Share"])
    expect(area.locator("img")).to_be_visible()
    words = area.inner_text().replace(AWKWARD[0], "")
    assert "<" not in words
    assert all(each in words for each in ["=SUM(A1) is best.", DOLLARS, "no likelihood", "Folded.", "A note."])


def test_shown_again_where_the_first_widget_is_dead(jupyter, new_page):
    notebook = jupyter.open(new_page())
    first = notebook.run(f"{SETUP}\nresult = {RESULT}\nresult")
    expect_widget(first)
    first.locator(".fq-live").evaluate("view => view.remove()")  # as when Lab does not restore it
    expect_widget(notebook.run("result"))
    expect_widget(notebook.run("import ipywidgets\nipywidgets.VBox([result.widget()])"))
    expect_static(first)
    notebook.close()


def test_each_result_shows_once_after_a_cold_run_all(jupyter, new_page):
    cells = [f"{SETUP}\nresult = {RESULT}\nresult", "result", "print('before')\ndisplay(result)", RESULT]
    notebook = jupyter.open(new_page(), hosts.new_notebook(cells))
    notebook.command("notebook:run-all-cells")
    for place in range(len(cells)):
        expect_widget(notebook.page.locator(".jp-Cell-outputArea").nth(place))
    expect(notebook.page.locator(".jp-Cell-outputArea").get_by_text("before")).to_be_visible()
    notebook.close()


@pytest.mark.parametrize("form", ["", ".widget()"])
def test_a_display_is_updated_in_place(lab, form):
    area = lab.run(f"handle = display(Sample(table_parts, 'First'){form}, display_id=True)")
    expect(area).to_contain_text("First")
    updating = lab.run(f"handle.update(Sample(table_parts, 'Second'){form})")
    expect(area.get_by_role("heading", level=2)).to_have_text(["Second"])
    assert updating.text_content() == ""


def test_appended_to_an_output_widget(lab):
    area = lab.run("import ipywidgets\nout = ipywidgets.Output()\nout")
    assert lab.run(f"out.append_display_data({RESULT})").text_content() == ""
    expect_static(area)


def test_inside_an_output_widget_with_its_neighbours(lab):
    area = lab.run(
        f"import ipywidgets\nout = ipywidgets.Output()\nwith out:\n    display({RESULT})\n    print('after')\n"
        "ipywidgets.VBox([ipywidgets.Button(description='beside'), out])"
    )
    expect_widget(area)
    expect(area.get_by_text("beside")).to_be_visible()
    expect(area.get_by_text("after")).to_be_visible()


def test_as_a_child_of_a_box(lab):
    expect_widget(lab.run(f"import ipywidgets\nipywidgets.VBox([{RESULT}.widget()])"))


def test_the_static_form_returns_when_widgets_are_closed(lab):
    area = lab.run(RESULT)
    expect_widget(area)
    lab.run("import ipywidgets\nipywidgets.Widget.close_all()")
    expect_static(area)
    lab.page.evaluate("nbfitqVega.clear()")
    expect_widget(lab.run(RESULT))


def test_the_static_setting(lab):
    area = lab.run(f"fq.set_display('static')\ndisplay({RESULT})\nfq.set_display('auto')")
    expect_static(area)
    assert area.locator(".jupyter-widgets").count() == 0


@pytest.mark.skipif(version("ipywidgets").startswith("7."), reason="marimo needs ipywidgets 8")
def test_in_marimo(new_page, tmp_path):
    cell = f"from tests.display.samples import AWKWARD, Sample, binned_parts, table_parts\n    {RESULT}\n    return"
    (tmp_path / "app.py").write_text(f"import marimo\napp = marimo.App()\n\n@app.cell\ndef _():\n    {cell}\n")
    with hosts.server(["marimo", "run", "app.py", "--headless", "--host", "127.0.0.1"], tmp_path) as url:
        page = new_page()
        page.goto(url)
        page.wait_for_selector(".fq-live svg")
        expect_widget(page)
        page.get_by_role("button", name=DOLLARS).click()
        expect(page.locator(".fq-opened svg")).to_be_visible()


@hosts.chromium_only
def test_vega_goes_to_the_page_once(jupyter, new_page):
    page, received = new_page(), []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: received.append(len(frame))))
    notebook = jupyter.open(page)
    area = notebook.run(f"{SETUP}\nfor _ in range(4):\n    display(Sample(binned_parts))")
    expect(area.locator(".fq-live svg:visible")).to_have_count(4)
    assert sum(size > 200_000 for size in received) == 1
    assert page.evaluate("nbfitqVega.size") == 1
    notebook.close()


def test_running_a_cell_again_frees_its_earlier_result(lab):
    lab.run("import gc, weakref\nmade = []\ndef fresh(it):\n    made.append(weakref.ref(it))\n    return it")
    lab.show("display(fresh(Sample(table_parts)))")
    lab.command("notebook:run-cell")
    assert lab.value("(gc.collect(), [each() is None for each in made])[1]") == "[True, False]"


def test_interact_frees_its_earlier_results(lab):
    area = lab.run(
        "import gc, ipywidgets, weakref\nmade = []\n"
        "def look(n=5):\n    made.append(weakref.ref(it := Sample(table_parts, f'At {n}')))\n    return it\n"
        "slider = ipywidgets.interact(look).widget.children[0]\nslider.value = 1"
    )
    expect(area.locator(".fq-live .fq-title")).to_have_text("At 1")
    lab.run("slider.value = 2\nslider.value = 3")
    assert lab.value("(gc.collect(), [each() is None for each in made])[1]") == "[True, True, True, False]"


def test_colab_names_its_cells_differently(lab):
    lab.run("import gc, weakref\nmade = []")
    lab.page.evaluate(
        """async code => {
            const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
            for (const cell_id of ["a", "b", "a"]) await kernel.requestExecute({code}, true, {colab: {cell_id}}).done;
        }""",
        "made.append(weakref.ref(it := Sample(table_parts))); display(it)",
    )
    assert lab.value("(gc.collect(), [each() is None for each in made])[1]") == "[True, False, False]"


def test_progress_shows_for_slow_work_and_leaves_nothing(lab):
    work = "import time\nfrom nbfitq.display.progress import progress\nwith progress(2, 'Fitting') as step:\n    "
    assert lab.run(work + "step('quick')").locator(".jp-OutputArea-child").count() == 0
    area = lab.start(work + "step('<b>slow</b>'); time.sleep(60)")
    expect(area).to_have_text("Fitting <b>slow</b> (1 of 2)")
    lab.command("notebook:interrupt-kernel")
    expect(area).to_contain_text("KeyboardInterrupt")
    expect(area.locator("progress")).to_have_count(0)
