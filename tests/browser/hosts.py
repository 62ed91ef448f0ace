"""A browser and notebook servers on loopback, for the tests, the benchmark and the screenshots."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import nbformat
import pytest
from nbformat.sign import NotebookNotary
from playwright.sync_api import expect, sync_playwright

FIREFOX = os.environ.get("NBFITQ_BROWSER") == "firefox"
NAMES = ["firefox-esr", "firefox"] if FIREFOX else ["chromium", "chromium-browser", "google-chrome"]
BROWSER = next(filter(None, map(shutil.which, NAMES)), None)
PATIENCE = 90_000  # milliseconds, enough for a kernel to start on a busy machine
OUTSIDE = re.compile(r"^https?://(?!127\.0\.0\.1[:/]).*")
ROOT = Path(__file__).parents[2]

chromium_only = pytest.mark.skipif(
    FIREFOX, reason="Firefox's driver cannot turn scripts off, emulate print or touch, or watch files and sockets"
)


@contextmanager
def browser():
    expect.set_options(timeout=PATIENCE / 3)
    with sync_playwright() as playwright:
        if FIREFOX:  # this channel speaks WebDriver BiDi, and so needs no patched build
            offline = {"network.dns.disabled": True}
            yield playwright.firefox.launch(executable_path=BROWSER, channel="moz-firefox", firefox_user_prefs=offline)
        else:
            yield playwright.chromium.launch(executable_path=BROWSER)


def offline_page(browser, **options):
    """A page that refuses requests beyond loopback, listing them in `outside` and uncaught errors in `errors`."""
    context = browser.new_context(**{"viewport": {"width": 1100, "height": 1400}, **options})
    context.set_default_timeout(PATIENCE)
    page = context.new_page()
    page.outside, page.errors = [], []
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("request", lambda request: page.outside.extend(OUTSIDE.findall(request.url)))
    if not FIREFOX:  # there, routing stalls requests at random, and names do not resolve instead
        context.route(OUTSIDE, lambda route: route.abort())
    return page


@contextmanager
def server(arguments, folder):
    """Run `python -m <arguments> --port N` with its settings kept in `folder`, and yield its address."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    homes = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR", "XDG_CONFIG_HOME"]
    environment = os.environ | {name: str(folder / f".{name}") for name in homes}
    environment |= {"PYTHONPATH": str(ROOT), "MARIMO_SKIP_UPDATE_CHECK": "1"}
    command = [sys.executable, "-m", *arguments, "--port", str(port)]
    with (folder / "server.log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
    try:
        while not _listening(port):
            assert process.poll() is None, (folder / "server.log").read_text()
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.terminate()
        process.wait()


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def jupyter(folder):
    """One server for both JupyterLab and Notebook 7."""
    token = uuid4().hex
    settings = {
        "ServerApp": {"ip": "127.0.0.1", "allow_root": True, "open_browser": False, "port_retries": 0},
        "IdentityProvider": {"token": token},
        "LabApp": {"expose_app_in_browser": True, "news_url": None, "extension_manager": "readonly"},
        "JupyterNotebookApp": {"expose_app_in_browser": True},
    }
    preferences = {
        "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
        "notebook-extension/tracker": {"windowingMode": "none"},
    }
    _write_json(folder / "settings.json", settings)
    for name, values in preferences.items():
        _write_json(folder / f".JUPYTER_CONFIG_DIR/lab/user-settings/@jupyterlab/{name}.jupyterlab-settings", values)
    with server(["jupyterlab", "--config", str(folder / "settings.json")], folder) as url:
        yield Jupyter(url, token, folder)


def _write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


def new_notebook(cells):
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    return nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells], metadata=kernel)


@dataclass
class Jupyter:
    url: str
    token: str
    folder: Path

    def open(self, page, content=None, app="lab", kernel=True):
        """Open a notebook, by default an empty one, under a new name."""
        if not kernel:
            page.route("**/api/sessions?*", lambda route: route.continue_() if route.request.method == "GET" else None)
        name = f"{uuid4().hex[:8]}.ipynb"
        nbformat.write(content or new_notebook([""]), self.folder / name)
        place = f"lab/workspaces/{name[:8]}/tree" if app == "lab" else "notebooks"
        page.goto(f"{self.url}/{place}/{name}?token={self.token}")
        return Notebook(page, self.folder / name).ready(kernel)

    def trust(self, content):
        NotebookNotary(data_dir=str(self.folder / ".JUPYTER_DATA_DIR")).sign(content)


@dataclass
class Notebook:
    page: object
    path: Path

    def ready(self, kernel=True):
        self.page.wait_for_selector(".jp-Notebook .jp-Cell")
        if kernel:
            session = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session"
            self.page.wait_for_function(f"{session}?.kernel?.connectionStatus == 'connected'")
        self.page.evaluate("jupyterapp.shell.collapseLeft()")
        return self

    def command(self, name, **arguments):
        self.page.evaluate(
            "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }", [name, arguments]
        )

    def start(self, code):
        """Start code in a new last cell, and return the cell's output area."""
        index = self.page.evaluate(
            """source => {
                const notebook = jupyterapp.shell.currentWidget.content, index = notebook.widgets.length;
                notebook.model.sharedModel.insertCell(index, {cell_type: "code", source, metadata: {trusted: true}});
                notebook.activeCellIndex = index;
                window.running = jupyterapp.commands.execute("notebook:run-cell");
                return index;
            }""",
            code,
        )
        return self.page.locator(".jp-CodeCell").nth(index).locator(".jp-Cell-outputArea")

    def run(self, code):
        output = self.start(code)
        self.page.evaluate("running")
        assert "Traceback" not in output.text_content(), output.inner_text()
        return output

    def show(self, code):
        """Run code that ends in a result, and return its widget once it has drawn."""
        widget = self.run(code).locator(".fq-live")
        expect(widget).to_be_visible()
        return widget

    def value(self, expression):
        """The text of a Python expression, asked for outside any cell."""
        return self.page.evaluate(
            """async expression => {
                const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
                const reply = await kernel.requestExecute({code: "", user_expressions: {it: expression}}).done;
                const {data, evalue} = reply.content.user_expressions.it;
                return data?.["text/plain"] ?? evalue;
            }""",
            expression,
        )

    def theme(self, name):
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        self.page.wait_for_selector(f"body[data-jp-theme-name='JupyterLab {name}']", state="attached")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")

    def saved(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.context.save()")
        return nbformat.read(self.path, 4)

    def close(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.session?.shutdown()")
        self.page.context.close()
