import pandas as pd
import pytest
from playwright.sync_api import expect

import nbfitq as fq
from nbfitq.display.parts import Figure, Section, SideBySide, Table
from tests.browser.hosts import chromium_only
from tests.display.samples import AWKWARD, Sample, binned_parts, every_chart, table_parts

# The WCAG contrast ratio of each piece of text against the page, after its opacity.
CONTRASTS = """() => {
    const channels = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(Number);
    const linear = c => (c /= 255) <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4;
    const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
    const root = document.querySelector(".fq-live"), page = channels(getComputedStyle(root).backgroundColor);
    const texts = root.querySelectorAll(".fq-verdict, .fq-quiet, .fq-text, .fq-title, button, .role-axis text");
    return [...texts].map(each => {
        const style = getComputedStyle(each), opacity = Number(style.opacity) || 1;
        const ink = channels(each.matches("text") ? style.fill : style.color);
        const ratio = light(ink.map((c, i) => c * opacity + page[i] * (1 - opacity))) / light(page);
        return Math.max(ratio, 1 / ratio);
    });
}"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    pair = SideBySide([Figure(lambda kind=kind: every_chart()[kind], kind) for kind in ("curve", "raster_map")])
    wide = Table(pd.DataFrame([range(1000, 1011)], columns=[f"Column {n}" for n in range(11)]))
    results = [
        Sample(lambda: table_parts(AWKWARD), AWKWARD[0]),
        Sample(lambda: binned_parts(AWKWARD[0])),
        Sample(lambda: [pair, wide, Section("More", [pair.parts[0]], collapsed=True)]),
    ]
    return fq.report(*results, path=tmp_path_factory.mktemp("report") / "fit.html", title=AWKWARD[0]).as_uri()


def drawn(page, address):
    page.goto(address)
    expect(page.locator(".fq-plot svg")).to_have_count(3)
    return page


def test_works_from_a_file_without_any_request(new_page, address):
    page, requests = new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    drawn(page, address)
    assert page.title() == AWKWARD[0]
    page.get_by_label("Term", exact=True).select_option(label=AWKWARD[0])
    expect(page.locator("#section-2 svg")).to_contain_text(AWKWARD[0])
    page.get_by_role("button", name="AIC").click()
    expect(page.locator("#section-1 tbody th .fq-text").first).to_have_text("=SUM(A1)")
    page.get_by_role("button", name="=SUM(A1)").click()
    expect(page.locator(".fq-opened svg")).to_be_visible()
    page.get_by_text("More").click()
    expect(page.locator("details svg")).to_be_visible()
    assert [url for url in requests if not url.startswith(("data:", "blob:", address))] == []
    assert page.errors == []


@chromium_only
def test_reads_with_scripts_off(new_page, address):
    page = new_page(java_script_enabled=False)
    page.goto(address)
    expect(page.locator("#section-1 tbody th .fq-text")).to_have_text(AWKWARD)
    expect(page.locator("img:visible")).to_have_count(3)
    expect(page.locator("button:enabled:visible, select:enabled")).to_have_count(0)


@chromium_only
def test_prints_everything_in_light_colours_within_the_page(new_page, address):
    page = drawn(new_page(color_scheme="dark", viewport={"width": 673, "height": 1000}), address)  # A4 less margins
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(page.locator("details .fq-plot")).to_be_visible()
    expect(page.locator(".fq-copy:visible")).to_have_count(0)
    expect(page.locator("html")).to_have_css("background-color", "rgb(255, 255, 255)")
    assert page.evaluate("document.documentElement.scrollWidth") == 673


@chromium_only
def test_prints_folded_sections_with_scripts_off(new_page, address):
    page = new_page(java_script_enabled=False)
    page.goto(address)
    folded = page.locator("details").bounding_box()["height"]
    page.emulate_media(media="print")
    assert page.locator("details").bounding_box()["height"] > folded + 200


@pytest.fixture(scope="module")
def gallery(tmp_path_factory):
    figures = [Figure(lambda spec=spec: spec, kind) for kind, spec in every_chart().items()]
    return Sample(lambda: figures).to_html(tmp_path_factory.mktemp("report") / "gallery.html").as_uri()


def test_chart_text_is_readable_on_a_phone(new_page, gallery):
    page = new_page(viewport={"width": 340, "height": 800})
    page.goto(gallery)
    expect(page.locator(".fq-plot img")).to_have_count(0)
    sizes = page.locator(".fq-plot text").evaluate_all(
        "all => all.map(t => parseFloat(t.getAttribute('font-size')) * Math.hypot(t.getCTM().a, t.getCTM().b))"
    )
    assert min(sizes) > 9
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


@pytest.mark.parametrize("kind", ["binned", "line", "raster_map"])
@chromium_only
def test_a_tap_shows_the_tooltip_until_a_tap_elsewhere(new_page, gallery, kind):
    page = new_page(viewport={"width": 390, "height": 800}, has_touch=True)
    page.goto(gallery)
    expect(page.locator(".fq-plot img")).to_have_count(0)
    figure = page.locator(".fq-figure").filter(has=page.get_by_label(kind, exact=True))
    figure.locator(".role-mark > path").last.tap(force=True)
    expect(figure.locator(".fq-tip")).to_be_visible()
    figure.locator(".fq-heading").tap()
    expect(figure.locator(".fq-tip")).to_be_hidden()


def test_fits_a_narrow_window(new_page, address):
    page = drawn(new_page(), address)
    page.get_by_role("button", name="=SUM(A1)").click()
    page.set_viewport_size({"width": 360, "height": 800})
    page.wait_for_function("() => document.querySelector('#section-2 svg').getAttribute('width') < 360")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator(".fq-opened svg").bounding_box()["width"] < 360


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_contrast_in_a_report(new_page, address, scheme):
    assert min(drawn(new_page(color_scheme=scheme), address).evaluate(CONTRASTS)) >= 4.5


def test_widgets_follow_the_theme_with_contrast(lab):
    widget = lab.show("Sample(lambda: table_parts() + binned_parts())")
    for theme, background in [("Dark", "rgb(17, 17, 17)"), ("Light", "rgb(255, 255, 255)")]:
        lab.theme(theme)
        expect(widget).to_have_css("background-color", background)
        assert min(lab.page.evaluate(CONTRASTS)) >= 4.5


def test_every_control_has_a_name_and_shows_focus(new_page, address):
    page = drawn(new_page(), address)
    controls = page.locator(":is(a, button, select, summary, [tabindex]):visible")
    for _ in range(controls.count()):
        page.keyboard.press("Tab")
        expect(page.locator(":focus")).to_have_css("outline-style", "solid")
        assert page.locator(":focus").evaluate("control => control.ariaLabel || control.textContent")
    expect(controls.last).to_be_focused()
