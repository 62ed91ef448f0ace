// Exploring and selecting the bins of a chart, by pointer or keyboard.
import { all, div } from "./dom";
import type { Host } from "./host";
import { centre, hideTip, type Mark, onLeaving, showTip } from "./tip";

type Pick = (chosen: Mark[], how: "only" | "add" | "toggle") => void;

const SHORTEST_DRAG = 4;

export function enablePoints(plot: HTMLElement, host: Host): void {
  const pick = "select" in plot.dataset ? picker(plot, host) : undefined;
  const follow = (event: PointerEvent) => pointAt(plot, event.buttons ? undefined : nearest(pointsOf(plot), event));
  plot.addEventListener("pointermove", follow);
  plot.addEventListener("pointerup", follow);
  plot.addEventListener("blur", () => pointAt(plot, undefined));
  onLeaving(plot, () => pointAt(plot, undefined));
  enableKeys(plot, pick);
  if (pick) enableBrush(plot, pick);
}

/** Looked up at each use, since the chart is drawn anew when its width changes. */
function pointsOf(plot: HTMLElement): Mark[] {
  return all<Mark>(plot, ".points_marks path");
}

/** Bins are ordered along x, so height only decides among close neighbours. */
function nearest(points: Mark[], event: PointerEvent): Mark | undefined {
  const distances = points.map(centre).map(([x, y]) => Math.hypot(x - event.clientX, (y - event.clientY) / 5));
  return points[distances.indexOf(Math.min(...distances))];
}

function pointAt(plot: HTMLElement, point: Mark | undefined): void {
  plot.querySelector(".fq-pointed")?.classList.remove("fq-pointed");
  point?.classList.add("fq-pointed");
  point ? showTip(plot, point.__data__.tooltip ?? {}, ...centre(point)) : hideTip(plot);
}

function picker(plot: HTMLElement, host: Host): Pick {
  const chart = plot.dataset.chart ?? "";
  const current = () => (host.points?.get().chart === chart ? (host.points.get().points ?? []) : []);
  const mark = (keys: number[]) => {
    for (const point of pointsOf(plot)) point.classList.toggle("fq-picked", keys.includes(point.__data__.datum.key));
    const count = `${keys.length} bin${keys.length === 1 ? "" : "s"}`;
    const status = keys.length ? `${count} selected. In Python, the rows are in .widget().rows` : "";
    plot.parentElement?.querySelector(".fq-status")?.replaceChildren(status);
  };
  plot.addEventListener("fq-selection", () => mark(current()));
  return (chosen, how) => {
    const keys = new Set(how === "only" ? [] : current());
    for (const { key } of chosen.map((point) => point.__data__.datum)) {
      how === "toggle" && keys.has(key) ? keys.delete(key) : keys.add(key);
    }
    const sorted = [...keys].sort((a, b) => a - b);
    // Choosing the same bins again clears them.
    const cleared = !sorted.length || (how === "only" && String(sorted) === String(current()));
    host.points?.set(cleared ? {} : { chart, points: sorted });
  };
}

function enableKeys(plot: HTMLElement, pick?: Pick): void {
  let place = -1;
  plot.tabIndex = 0;
  plot.role = "application";
  plot.ariaDescription = `Arrow keys move among the bins.${pick ? " Enter selects, Escape clears." : ""}`;
  plot.addEventListener("keydown", (event) => {
    const moves: Record<string, number> = { ArrowRight: place + 1, ArrowLeft: place - 1, Home: 0, End: Infinity };
    const points = pointsOf(plot);
    const [target, point] = [moves[event.key], points[place]];
    if (target !== undefined) {
      place = Math.max(0, Math.min(target, points.length - 1));
      pointAt(plot, points[place]);
    } else if (pick && point && [" ", "Enter"].includes(event.key) && !event.shiftKey) pick([point], "toggle");
    else if (pick && event.key === "Escape") pick([], "only");
    else return;
    event.preventDefault();
  });
}

function enableBrush(plot: HTMLElement, pick: Pick): void {
  plot.addEventListener("pointerdown", (start) => {
    if (start.button !== 0) return;
    const brush = plot.appendChild(div("fq-brush"));
    const dragging = new AbortController();
    const listen = (name: "pointermove" | "pointerup" | "lostpointercapture", act: (event: PointerEvent) => void) =>
      plot.addEventListener(name, act, { signal: dragging.signal });
    const span = (end: PointerEvent) =>
      [Math.min(start.clientX, end.clientX), Math.max(start.clientX, end.clientX)] as const;
    plot.setPointerCapture(start.pointerId);
    listen("pointermove", (event) => {
      const [left, right] = span(event);
      brush.style.left = `${left - plot.getBoundingClientRect().left}px`;
      brush.style.width = `${right - left}px`;
    });
    listen("pointerup", (event) => {
      const [left, right] = span(event);
      const clicked = right - left < SHORTEST_DRAG && nearest(pointsOf(plot), event);
      const covered = (point: Mark) => left <= centre(point)[0] && centre(point)[0] <= right;
      if (clicked) pick([clicked], event.shiftKey ? "toggle" : "only");
      else pick(pointsOf(plot).filter(covered), event.shiftKey ? "add" : "only");
    });
    listen("lostpointercapture", () => {
      dragging.abort();
      brush.remove();
    });
  });
}
