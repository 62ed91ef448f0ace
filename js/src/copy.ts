// A table as text, in its present order. CSV has the unrounded numbers; Markdown and LaTeX have those shown.
import { all, one } from "./dom";

type Cell = { text: string; value?: string; blank?: boolean; footnote?: string };
type Sheet = {
  headings: string[];
  numeric: boolean[];
  rows: Cell[][];
  subtitles: string[];
  footnotes: string[];
  leftOut: string[];
};

const writers: Record<string, (sheet: Sheet) => string[]> = { CSV: csv, Markdown: markdown, LaTeX: latex };

/** Call before any row is opened, since that may hold tables too. */
export function enableCopy(sheet: HTMLElement): void {
  const tools = one(sheet, ".fq-copy");
  const status = one(tools, "[role=status]");
  tools.hidden = false;
  for (const button of all(tools, "button")) {
    button.addEventListener("click", async () => {
      const lines = writers[button.textContent]?.(read(sheet)) ?? [];
      status.textContent = (await toClipboard(`${lines.join("\n")}\n`)) ? "Copied" : "The browser refused to copy";
      setTimeout(() => status.replaceChildren(), 2000);
    });
  }
}

function read(sheet: HTMLElement): Sheet {
  const table = one(sheet, "table");
  const headings = all(table, ":scope > thead th");
  return {
    headings: headings.map((each) => each.textContent),
    numeric: headings.map((each) => each.matches(".fq-number")),
    rows: all<HTMLTableRowElement>(table, ":scope > [data-row] > :first-child").map((row) => [...row.cells].map(cell)),
    subtitles: all(table, ":scope > [data-row]").map((row) => row.querySelector(".fq-subtitle")?.textContent ?? ""),
    footnotes: all(sheet, ":scope > .fq-footnote").map((note) => note.textContent.replace(/^\w+/, "[$&]")),
    leftOut: all(sheet, ":scope > .fq-left-out").map((note) => note.textContent),
  };
}

function cell(element: HTMLElement): Cell {
  return {
    text: one(element, ".fq-text").textContent,
    value: element.dataset.value,
    blank: "blank" in element.dataset,
    footnote: element.querySelector(".fq-mark")?.textContent,
  };
}

function shown({ text, footnote }: Cell): string {
  return footnote ? `${text} [${footnote}]` : text;
}

/** The lines under rows, such as formulas, as a last column. */
function withDescriptions(sheet: Sheet): Sheet {
  if (!sheet.subtitles.some(Boolean)) return sheet;
  return {
    ...sheet,
    headings: [...sheet.headings, "Description"],
    numeric: [...sheet.numeric, false],
    rows: sheet.rows.map((row, place) => [...row, { text: sheet.subtitles[place] ?? "" }]),
  };
}

function csv(sheet: Sheet): string[] {
  const { headings, rows, leftOut } = withDescriptions(sheet);
  const field = (cell: Cell) => (cell.blank ? "" : (cell.value ?? csvText(cell.text)));
  return [
    ...[headings.map(csvText), ...rows.map((row) => row.map(field))].map((fields) => fields.join(",")),
    ...leftOut.map(csvText),
  ];
}

/** A leading apostrophe stops a spreadsheet from running the text as a formula. */
function csvText(text: string): string {
  const inert = /^\s*[=+\-@]|^[\t\r]/.test(text) ? `'${text}` : text;
  return /[",;\t\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

function markdown(sheet: Sheet): string[] {
  const { headings, numeric, rows, leftOut, footnotes } = withDescriptions(sheet);
  const inert = (text: string) => text.replace(/[\\`*_[\]<>|$~&]/g, "\\$&").replace(/\s+/g, " ");
  const body = rows.map((row) => row.map((cell) => inert(shown(cell))));
  const rule = numeric.map((right) => (right ? "---:" : ":---"));
  const lines = [headings.map(inert), rule, ...body].map((cells) => `| ${cells.join(" | ")} |`);
  return [...lines, ...paragraphs([...leftOut, ...footnotes].map(inert))];
}

function paragraphs(texts: string[]): string[] {
  return texts.flatMap((text) => ["", text]);
}

const LATEX: Record<string, string> = {
  "\\": "\\textbackslash{}",
  "~": "\\textasciitilde{}",
  "^": "\\textasciicircum{}",
  "<": "\\textless{}",
  ">": "\\textgreater{}",
  "|": "\\textbar{}",
  "[": "{[}",
  "*": "{*}",
  "–": "--",
  "−": "$-$",
  "∞": "$\\infty$",
  "≤": "$\\leq$",
  "≥": "$\\geq$",
  "…": "\\ldots{}",
  "±": "$\\pm$",
  "×": "$\\times$",
  "²": "$^2$",
  Δ: "$\\Delta$",
  χ: "$\\chi$",
};

function latexText(text: string): string {
  return [...text.replace(/\s+/g, " ")].map((each) => LATEX[each] ?? each.replace(/[&%$#_{}]/, "\\$&")).join("");
}

/** Formulas go under the table, where they can wrap. */
function latex({ headings, numeric, rows, subtitles, leftOut, footnotes }: Sheet): string[] {
  const line = (texts: string[]) => `${texts.map(latexText).join(" & ")} \\\\`;
  const descriptions = subtitles.flatMap((subtitle, place) =>
    subtitle ? `${rows[place]?.[0]?.text}: ${subtitle}` : [],
  );
  return [
    `\\begin{tabular}{${numeric.map((right) => (right ? "r" : "l")).join("")}}`,
    "\\hline",
    line(headings),
    "\\hline",
    ...rows.map((row) => line(row.map(shown))),
    "\\hline",
    "\\end{tabular}",
    ...paragraphs([...leftOut, ...descriptions, ...footnotes].map(latexText)),
  ];
}

async function toClipboard(text: string): Promise<boolean> {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // A notebook served over plain HTTP has no clipboard API.
    const supply = (event: ClipboardEvent) => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", supply, { once: true });
    return document.execCommand("copy");
  }
}
