import os
import re

import pytest

from tests.browser import hosts

# ipywidgets 7's own front end throws these in JupyterLab 4, when any widget is closed or has a label.
NOT_OURS = re.compile(r"model\.views is undefined|MathJax\.Hub is undefined")


@pytest.fixture(scope="package")
def browser():
    if not hosts.BROWSER:
        absent = pytest.fail if os.environ.get("NBFITQ_REQUIRE_BROWSER") == "1" else pytest.skip
        absent(f"no {hosts.NAMES[0]} on PATH")
    with hosts.browser() as launched:
        yield launched


@pytest.fixture(scope="package")
def jupyter(browser, tmp_path_factory):
    with hosts.jupyter(tmp_path_factory.mktemp("jupyter")) as running:
        yield running


@pytest.fixture(scope="package")
def shared_lab(browser, jupyter):
    notebook = jupyter.open(hosts.offline_page(browser))
    notebook.run("import nbfitq as fq\nfrom tests.display.samples import *")
    yield notebook
    notebook.close()


@pytest.fixture
def lab(shared_lab):
    """A live notebook that tests share, since a kernel is slow to start."""
    shared_lab.command("notebook:clear-all-cell-outputs")
    shared_lab.page.errors.clear()
    yield shared_lab
    assert [error for error in shared_lab.page.errors if not NOT_OURS.search(error)] == []
    assert shared_lab.page.outside == []


@pytest.fixture
def new_page(browser):
    pages = []

    def make(**options):
        pages.append(hosts.offline_page(browser, **options))
        return pages[-1]

    yield make
    for page in pages:
        page.context.close()
