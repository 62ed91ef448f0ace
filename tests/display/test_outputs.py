import shutil
import subprocess
import zipfile
from xml.etree import ElementTree

import nbformat
import pytest
from nbconvert.filters import clean_html, markdown2html

from nbfitq.display.outputs import static_outputs
from nbfitq.display.parts import Reading, Section, Text
from tests.display.samples import AWKWARD, binned_parts, table_parts
from tests.display.test_result import Parsed


def outputs(names="abcde"):
    parts = [*table_parts(list(names)), *binned_parts(), Section("More", [Reading("Folded.")], collapsed=True)]
    return static_outputs("Title", parts, ["A note."])


def test_a_chart_is_an_image_between_texts():
    before, image, after = (output.data for output in outputs())
    assert "image/png" in image
    for kind in ("text/html", "text/markdown", "text/plain"):
        assert all(each in before[kind] for each in ("Title", "d is best.", "1,000.5", "no likelihood", "Along fitted"))
        assert all(each in after[kind] for each in ("More", "Folded.", "A note."))


def test_the_sanitiser_of_nbconvert_escapes_no_tag():
    for output in outputs()[::2]:
        assert "&lt;" not in clean_html(output.data["text/html"])


@pytest.mark.parametrize("text", [*AWKWARD, "1. *a* _b_ `c` | d", "# a", "- a", "&amp; [a](b)"])
def test_any_text_stays_text_in_markdown(text):
    (output,) = static_outputs("", [Text(text)], ())
    parsed = Parsed(markdown2html(output.data["text/markdown"]))
    assert parsed.tags == [("p", [])]
    assert "".join(parsed.texts).strip() == text


@pytest.mark.skipif(not shutil.which("quarto"), reason="needs Quarto")
def test_quarto_to_word_keeps_verdicts_tables_notes_and_charts(tmp_path):
    shown = [nbformat.v4.new_output("display_data", data, metadata=about) for data, about in outputs(AWKWARD)]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("result", outputs=shown)])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(notebook, tmp_path / "fit.ipynb")
    subprocess.run(["quarto", "render", "fit.ipynb", "--to", "docx", "--quiet"], cwd=tmp_path, check=True)
    with zipfile.ZipFile(tmp_path / "fit.docx") as document:
        body = ElementTree.fromstring(document.read("word/document.xml"))
    words = "".join(body.itertext())
    assert all(each in words for each in ("=SUM(A1) is best.", *AWKWARD[:3], "no likelihood", "Folded.", "A note."))
    assert len(body.findall(".//{*}drawing")) == 1
    assert "1,000.5" in ["".join(cell.itertext()) for cell in body.findall(".//{*}tc")]
