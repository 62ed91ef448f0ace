// Fitting a chart to the width there is, without making its text too small to read.
import type { Spec } from "./host";

type Draw = (spec: Spec) => Promise<SVGSVGElement>;

/** How far text may be scaled down, which takes 11 px to 9.4 px. Past that, the chart scrolls. */
const SMALLEST_SCALE = 0.85;
const NARROW = 300;
const LARGEST_TEXT = 2.4;

export async function fitted(spec: Spec, room: number, draw: Draw): Promise<SVGSVGElement> {
  const svg = await draw(spec.autosize && room ? stretched(spec, room) : spec);
  if (spec.autosize || !room || room >= SMALLEST_SCALE * widthOf(svg)) return legible(svg, 1);
  // A map keeps its shape, so it is scaled as a whole, and its text is enlarged to make up for that.
  const compact = stacked(spec, room / widthOf(svg));
  const factor = Math.min(Math.max(widthOf(await draw(compact)) / room, 1), LARGEST_TEXT);
  return legible(await draw(withLargerText(compact, factor)), factor);
}

function widthOf(svg: SVGSVGElement): number {
  return Number(svg.getAttribute("width"));
}

function legible(svg: SVGSVGElement, textFactor: number): SVGSVGElement {
  svg.style.minWidth = `${Math.floor((SMALLEST_SCALE * widthOf(svg)) / textFactor)}px`;
  return svg;
}

/** In a narrow chart the legend is stacked, and a long title is cut short. */
function stretched(spec: Spec, width: number): Spec {
  if (width > NARROW) return { ...spec, width };
  const config = spec.config as Record<string, object>;
  const narrow = {
    legend: { ...config.legend, direction: "vertical" },
    axisX: { ...config.axisX, titleLimit: 0.75 * width },
  };
  return { ...spec, width, config: { ...config, ...narrow } };
}

/** Fewer panels to a row, and the legend under them. */
function stacked(spec: Spec, share: number): Spec {
  return rewritten(spec, (key, value) => {
    if (key === "columns" && typeof value === "number") return Math.max(1, Math.floor(value * share));
    return key === "orient" && value === "right" ? "bottom" : value;
  });
}

function withLargerText(spec: Spec, factor: number): Spec {
  const grows = /(FontSize|labelLimit|titleLimit|gradientLength|gradientThickness)$/;
  return rewritten(spec, (key, value) => (grows.test(key) && typeof value === "number" ? value * factor : value));
}

function rewritten(spec: Spec, change: (key: string, value: unknown) => unknown): Spec {
  return JSON.parse(JSON.stringify(spec), change);
}
