"""Charts as images, for pages where no script runs."""

import re
from base64 import b64encode
from collections import defaultdict
from typing import NamedTuple

from .painter import paint
from .parts import ChartSpec

LARGEST_SVG = 60_000
_SYMBOL = r'<path transform="translate\(([^)]*)\)"([^>]*)/>'


class Image(NamedTuple):
    uri: str
    width: int


def to_image(spec: ChartSpec) -> Image:
    """An SVG, or a PNG for a chart with so many different marks that this is smaller."""
    svg, width = _drawing(spec)
    kind, content = "svg+xml", svg.encode()
    if len(content) > LARGEST_SVG and len(png := paint("svg_to_png", svg, scale=1.25)) < len(content):
        kind, content = "png", png
    return Image(f"data:image/{kind};base64,{b64encode(content).decode()}", width)


def to_png(spec: ChartSpec) -> tuple[str, int]:
    """A PNG in base 64, which even an untrusted notebook shows, and the width to show it at."""
    svg, width = _drawing(spec)
    return b64encode(paint("svg_to_png", svg, scale=1.5)).decode(), width


def _drawing(spec: ChartSpec) -> tuple[str, int]:
    svg = _compact(paint("vegalite_to_svg", spec, allowed_base_urls=[]).decode())
    return svg, round(float(re.findall(r'width="([\d.]+)"', svg[:400])[0]))


def _compact(svg: str) -> str:
    """A sixth of the size for a crowded chart: outlines to a tenth of a pixel, and each kind of point drawn once."""
    svg = re.sub(r'(?<=<path )[^>]*?\bd="[^"]*"', lambda outline: re.sub(r"(\.\d)\d+", r"\1", outline[0]), svg)
    return re.sub(f"(?:{_SYMBOL}){{50,}}", _as_markers, svg)


def _as_markers(symbols: re.Match[str]) -> str:
    places = defaultdict(list)
    for place, look in re.findall(_SYMBOL, symbols[0]):
        places[look].append(place)
    return "".join(_repeat(f"m{symbols.start()}-{n}", look, at) for n, (look, at) in enumerate(places.items()))


def _repeat(name: str, look: str, places: list[str]) -> str:
    if len(places) < 3:
        return "".join(f'<path transform="translate({place})"{look}/>' for place in places)
    marker = f'<marker id="{name}" markerUnits="userSpaceOnUse" overflow="visible"><path{look}/></marker>'
    return f'{marker}<path d="M{" ".join(places)}" fill="none" style="marker:url(#{name})"/>'
