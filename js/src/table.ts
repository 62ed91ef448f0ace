import { discardCharts } from "./chart";
import { enableCopy } from "./copy";
import { all, div, one } from "./dom";
import type { Host } from "./host";

/** A row of the table, with the line under it if it has one. */
type Entry = HTMLTableSectionElement;
/** Puts the view with this key into a container, and brings it to life. */
type Fill = (container: HTMLElement, key: string) => Promise<void>;
const words = new Intl.Collator(undefined, { numeric: true });

export function enableTable(sheet: HTMLElement, host: Host, fill: Fill): void {
  const table = one<HTMLTableElement>(sheet, "table");
  const rows = [...table.tBodies];
  const headings = all<HTMLTableCellElement>(table, "thead th");
  for (const button of all<HTMLButtonElement>(table, "button")) button.disabled = false;
  for (const heading of headings) heading.addEventListener("click", () => cycleSort(heading, headings, rows));
  for (const row of rows.filter((each) => each.querySelector("button"))) enableRow(row, sheet, host, fill);
  enableCopy(sheet);
}

/** Ascending, then descending, then back to the original order. */
function cycleSort(heading: HTMLTableCellElement, headings: HTMLElement[], rows: Entry[]): void {
  const order = heading.ariaSort === null ? "ascending" : heading.ariaSort === "ascending" ? "descending" : null;
  for (const each of headings) each.ariaSort = each === heading ? order : null;
  const cell = (row: Entry) => row.rows[0]?.cells[heading.cellIndex] as HTMLElement;
  const sorted = order ? rows.toSorted((a, b) => compare(cell(a), cell(b), order === "ascending" ? 1 : -1)) : rows;
  rows[0]?.parentElement?.append(...sorted.flatMap((row) => [row, openedUnder(row) ?? []].flat()));
}

/** Blanks go last in either direction. */
function compare(a: HTMLElement, b: HTMLElement, direction: number): number {
  const [blankA, blankB] = ["blank" in a.dataset, "blank" in b.dataset];
  if (blankA || blankB) return Number(blankA) - Number(blankB);
  if (a.dataset.value) return direction * (Number(a.dataset.value) - Number(b.dataset.value)) || 0;
  return direction * words.compare(one(a, ".fq-text").textContent, one(b, ".fq-text").textContent);
}

function openedUnder(row: HTMLElement): HTMLElement | null {
  return row.nextElementSibling?.matches(".fq-opened") ? (row.nextElementSibling as HTMLElement) : null;
}

function enableRow(row: Entry, sheet: HTMLElement, host: Host, fill: Fill): void {
  const address = { table: sheet.dataset.table ?? "", row: Number(row.dataset.row) };
  const opener = row.querySelector(".fq-opens");
  const shared = "select" in sheet.dataset ? host.row : undefined;
  const mark = () => {
    const chosen = shared?.get();
    row.ariaCurrent = chosen?.table === address.table && chosen.row === address.row ? "true" : null;
  };
  mark();
  sheet.addEventListener("fq-selection", mark);
  if (opener) opener.ariaExpanded = "false";

  row.addEventListener("click", async () => {
    shared?.set(address);
    if (!opener) return;
    const opened = openedUnder(row);
    opener.ariaExpanded = String(!opened);
    if (opened) {
      discardCharts(opened, host);
      opened.remove();
    } else {
      await fill(openUnder(row), `${address.table}.${address.row}`);
    }
  });
}

function openUnder(row: Entry): HTMLElement {
  const opened = Object.assign(document.createElement("tbody"), { className: "fq-opened" });
  const details = div("fq-parts");
  Object.assign(opened.insertRow().insertCell(), { colSpan: row.rows[0]?.cells.length }).append(details);
  row.after(opened);
  return details;
}
