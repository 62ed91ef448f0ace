import os
import subprocess
import sys

import pytest

import nbfitq as fq
from nbfitq.display import painter

POINT = {"mark": "point"}
SHOW = """
from nbfitq.display.outputs import static_outputs
from tests.display.samples import *
result = Sample(lambda: table_parts() + binned_parts())
assert result.widget().content
print(result._repr_html_(), static_outputs("", result.describe(), ()), result.to_html(sys.argv[1]).read_text("utf-8"))
"""


def shown(tmp_path, prelude):
    command = [sys.executable, "-X", "utf8", "-c", f"import sys\n{prelude}\n{SHOW}", tmp_path / "fit.html"]
    return subprocess.check_output(command, encoding="utf-8", env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})


@pytest.mark.skipif(sys.platform != "linux", reason="limits address space")
def test_python_survives_a_limit_on_address_space(tmp_path):
    text = shown(tmp_path, "import resource; resource.setrlimit(resource.RLIMIT_AS, (6_000_000 * 1024,) * 2)")
    assert text.count("d is best.") >= 3
    assert text.count("Along fitted") >= 3


def test_everything_but_images_works_without_vl_convert(tmp_path):
    (tmp_path / "vl_convert.py").write_text("raise ModuleNotFoundError")
    text = shown(tmp_path, f"sys.path.insert(0, {str(tmp_path)!r})")
    assert text.count("vl-convert is missing or cannot run") >= 3
    assert "1,000.5" in text


def test_a_child_that_dies_costs_one_image():
    painter.paint("vegalite_to_svg", POINT)
    painter._child(os.getpid()).kill()
    with pytest.raises(fq.FitqError, match="stopped"):
        painter.paint("vegalite_to_svg", POINT)
    assert painter.paint("vegalite_to_svg", POINT).startswith(b"<svg")


def test_a_faulty_chart_gives_its_reason():
    with pytest.raises(fq.FitqError, match="could not be drawn"):
        painter.paint("vegalite_to_svg", {"mark": "no such mark"})
