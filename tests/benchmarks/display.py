"""How fast and how large the display of a big model is, in a real JupyterLab.

python -m tests.benchmarks.display [--rows 1000000]
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from tests.browser import hosts

SETUP = """
import nbfitq as fq, numpy as np, pandas as pd
rng = np.random.default_rng(1)
data = pd.DataFrame(rng.normal(size=({rows}, 10))).add_prefix("x")
data["y"] = rng.random(len(data)) < 1 / (1 + np.exp(1 - 0.3 * data.sum(axis=1)))
model = fq.fit("y ~ " + " + ".join(data.columns[:10]), data, family="binomial")
smaller = fq.fit("y ~ x0 + x1", data, family="binomial")
"""
CELLS = [
    "fq.hoslem_gof(model)",
    "fq.chisq_gof(model)",
    "fq.error_rate(model)",
    "fq.binned_resid(model)",
    "fq.compare(model, smaller)",
]

# Each of these resolves, in milliseconds, once the frame after the change has been painted.
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
RUN_AGAIN = f"""async area => {{
    const start = performance.now(), old = area.querySelector(".fq-live"), times = {{}};
    const shown = selector => [...area.querySelectorAll(selector)].some(
        each => !old.contains(each) && each.checkVisibility({{visibilityProperty: true}}));
    const running = jupyterapp.commands.execute("notebook:run-cell");
    while (old.isConnected) await {PAINTED};
    for (const [form, selector] of [["first", ".fq-stand-in, .fq-live .fq"], ["live", ".fq-live .fq"]]) {{
        while (!shown(selector)) await {PAINTED};
        times[form] = performance.now() - start;
    }}
    await running;
    times.idle = performance.now() - start;
    return times;
}}"""
SWITCH = f"""async (select, option) => {{
    const start = performance.now();
    select.selectedIndex = option;
    select.dispatchEvent(new Event("change"));
    do await {PAINTED}; while (!select.closest(".fq-switch").querySelector("svg"));
    return performance.now() - start;
}}"""
SORT = f"""async heading => {{
    const start = performance.now();
    heading.click();
    await {PAINTED};
    return performance.now() - start;
}}"""


def show(what, value, unit, target=None):
    verdict = f"target {target:>5,}  {'met' if value < target else 'MISSED'}" if target else ""
    print(f"{what:<52}{value:>8,.0f} {unit:<3}{verdict}")


def measure_cell(notebook, code, received):
    widget = notebook.show(code)  # the first run warms the kernel and the page
    area, runs = notebook.page.locator(".jp-Cell-outputArea").last, []
    for _ in range(3):
        received.clear()
        runs.append(area.evaluate(RUN_AGAIN))
    first, live, idle = (statistics.median(run[name] for run in runs) for name in ("first", "live", "idle"))
    show(f"{code}: run to static form", first, "ms", 1000)
    show(f"{code}: run to drawn widget", live, "ms", 1000)
    show(f"{code}: run to selectors ready", idle, "ms")
    show(f"{code}: sent to the page", sum(received) / 1000, "KB", 200)
    return widget


def measure_controls(widget):
    if (term := widget.get_by_label("Term", exact=True)).count():
        times = [term.evaluate(SWITCH, option) for option in reversed(range(term.locator("option").count()))]
        show("  switching term, median", statistics.median(times), "ms", 100)
        show("  switching term, slowest", max(times), "ms", 100)
    if times := [heading.evaluate(SORT) for heading in widget.locator("thead th:visible").all()]:
        show("  sorting, slowest", max(times), "ms", 100)


def main(rows):
    with tempfile.TemporaryDirectory() as folder, hosts.browser() as browser, hosts.jupyter(Path(folder)) as jupyter:
        page, received = hosts.offline_page(browser), []
        page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: received.append(len(frame))))
        notebook = jupyter.open(page)
        notebook.run(SETUP.format(rows=rows))
        print(f"A logistic model of {rows:,} rows and ten terms")
        for code in CELLS:
            measure_controls(measure_cell(notebook, code, received))
        notebook.run(f"fq.report({', '.join(CELLS)}, fq.check(model), model, path='all.html')")
        show(
            "a report of all these, the checks and the model",
            Path(folder, "all.html").stat().st_size / 1000,
            "KB",
            1500,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    main(parser.parse_args().rows)
