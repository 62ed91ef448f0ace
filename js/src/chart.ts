import type { TopLevelSpec } from "vega-lite";
import { all, div, one } from "./dom";
import { fitted } from "./fit";
import type { Columns, Host, Spec } from "./host";
import { enablePoints } from "./points";
import { enableTips } from "./tip";

const disposers = new WeakMap<Element, () => void>();

/** Draw now, or for a chart in a closed section when that opens. Until then, and on failure, any image stays. */
export async function drawChart(plot: HTMLElement, host: Host): Promise<void> {
  const closed = plot.closest("details:not([open])");
  if (closed) return closed.addEventListener("toggle", () => drawChart(plot, host), { once: true });
  try {
    await followWidth(plot, host);
  } catch (error) {
    if (!plot.querySelector("img")) plot.replaceChildren(div("fq-quiet", "The chart could not be drawn."));
    throw error;
  }
}

/** Free the charts under `root`, and forget any selection in them, which could no longer be seen. */
export function discardCharts(root: HTMLElement, host?: Host): void {
  for (const plot of all(root, "[data-chart]")) {
    disposers.get(plot)?.();
    if (host?.points?.get().chart === plot.dataset.chart) host?.points?.set({});
  }
}

/** Draw, and draw again at each new width. */
async function followWidth(plot: HTMLElement, host: Host): Promise<void> {
  let room = 0;
  const redraw = async () => {
    const width = plot.clientWidth;
    room = width;
    const svg = await fitted(specOf(plot, host), width, (spec) => draw(plot, spec, host));
    if (room === width) replaceDrawing(plot, svg, host);
  };
  await redraw();
  const observer = new ResizeObserver(() => {
    requestAnimationFrame(() => plot.clientWidth && plot.clientWidth !== room && redraw());
  });
  observer.observe(plot);
  disposers.set(plot, () => observer.disconnect());
}

function replaceDrawing(plot: HTMLElement, svg: SVGSVGElement, host: Host): void {
  const canvas = div("fq-canvas");
  canvas.ariaHidden = "true";
  canvas.append(svg);
  const first = !plot.querySelector(".fq-canvas");
  plot.replaceChildren(canvas);
  if (first) svg.querySelector(".points_marks path") ? enablePoints(plot, host) : enableTips(plot);
  plot.dispatchEvent(new Event("fq-selection"));
}

function specOf(plot: HTMLElement, host: Host): Spec {
  const { datasets: _, ...spec } = host.content.specs[plot.dataset.chart ?? ""] ?? {};
  return { ...spec, config: { ...(spec.config as object), font: "system-ui, sans-serif" } };
}

async function draw(plot: HTMLElement, spec: Spec, host: Host): Promise<SVGSVGElement> {
  const { compile, parse, View } = await host.vega();
  const compiled = compile(spec as unknown as TopLevelSpec).spec;
  for (const source of compiled.data ?? []) {
    const columns = host.content.data[plot.dataset.chart ?? ""]?.[source.name];
    if (columns) Object.assign(source, { values: records(columns) });
  }
  const container = div("");
  const view = new View(parse(compiled), { renderer: "svg", container, tooltip: () => {} });
  await view.runAsync();
  view.finalize(); // the drawing stays, and needs none of Vega's listeners
  return one<SVGSVGElement>(container, "svg");
}

function records(columns: Columns): object[] {
  const entries = Object.entries(columns);
  return (entries[0]?.[1] ?? []).map((_, row) => Object.fromEntries(entries.map(([name, all]) => [name, all[row]])));
}
