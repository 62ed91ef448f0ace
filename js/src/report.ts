// The entry point in a report, which carries everything in one script tag.
import { all, one } from "./dom";
import { type Content, importVega, unpack, type Vega } from "./host";
import { enliven } from "./view";

const packed: { content: string; vega: string } = JSON.parse(one(document, "#packed").textContent);
const open = (base64: string) => unpack(Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0)));

const content: Content = JSON.parse(await open(packed.content));
let vega: Promise<Vega> | undefined;

addEventListener("beforeprint", () => {
  for (const section of all<HTMLDetailsElement>(document, "details")) section.open = true;
});

for (const section of all(document, "main > section")) {
  enliven(section, {
    content,
    complete: Promise.resolve(),
    vega: () => (vega ??= open(packed.vega).then(importVega)),
    view: async (key) => content.views[key] ?? "",
  });
}
