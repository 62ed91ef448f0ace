import { all, div } from "./dom";

/** Vega keeps each mark's item on its SVG element. */
export type Mark = SVGElement & { __data__: { datum: { key: number }; tooltip?: Record<string, unknown> } };

const GAP = 14;
const FINGER = 24;

/** Show the tip of the mark under the pointer, or of one near a finger. */
export function enableTips(plot: HTMLElement): void {
  const follow = (event: PointerEvent) => {
    const under = (event.target as Partial<Mark>).__data__?.tooltip;
    const fields = under ?? (event.pointerType === "touch" ? nearFinger(plot, event) : undefined);
    fields ? showTip(plot, fields, event.clientX, event.clientY) : hideTip(plot);
  };
  plot.addEventListener("pointermove", follow);
  plot.addEventListener("pointerup", follow);
  onLeaving(plot, () => hideTip(plot));
}

/** A finger leaves as it lifts, so its tip stays until a tap elsewhere. */
export function onLeaving(plot: HTMLElement, leave: () => void): void {
  plot.addEventListener("pointerleave", (event) => {
    if (event.pointerType !== "touch") return leave();
    document.addEventListener("pointerdown", leave, { once: true, capture: true });
  });
}

export function centre(mark: Element): [number, number] {
  const box = mark.getBoundingClientRect();
  return [box.left + box.width / 2, box.top + box.height / 2];
}

function nearFinger(plot: HTMLElement, event: PointerEvent): Record<string, unknown> | undefined {
  const marks = all<Mark>(plot, ".role-mark > *").filter((mark) => mark.__data__?.tooltip);
  const distances = marks.map(centre).map(([x, y]) => Math.hypot(x - event.clientX, y - event.clientY));
  return marks[distances.indexOf(Math.min(FINGER, ...distances))]?.__data__.tooltip;
}

/** Show labelled values beside a point on the screen, inside the plot. */
export function showTip(plot: HTMLElement, fields: Record<string, unknown>, clientX: number, clientY: number): void {
  const tip = plot.querySelector<HTMLElement>(".fq-tip") ?? plot.appendChild(div("fq-tip"));
  tip.role = "status";
  tip.hidden = false;
  tip.replaceChildren(...Object.entries(fields).flatMap((pair) => pair.map((text) => div("", String(text)))));
  const box = plot.getBoundingClientRect();
  const [x, y] = [clientX - box.left, clientY - box.top];
  const fitsRight = x + GAP + tip.offsetWidth <= box.width;
  tip.style.left = `${Math.max(0, fitsRight ? x + GAP : x - GAP - tip.offsetWidth)}px`;
  tip.style.top = `${Math.max(0, Math.min(y - tip.offsetHeight / 2, box.height - tip.offsetHeight))}px`;
}

export function hideTip(plot: HTMLElement): void {
  plot.querySelector(".fq-tip")?.toggleAttribute("hidden", true);
}
