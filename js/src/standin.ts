// The static form, which comes just before a view and is hidden while the view is there.

const OUT_OF_SIGHT = "height: 0; overflow: hidden; visibility: hidden";

/**
 * Show `root` once it is drawn and on the page, and hide the static form of its own cell. The rule that hides it is
 * inside `root`, so it comes back when the view goes. If drawing fails, the static form stays instead.
 */
export async function takeOver(root: HTMLElement, mark: string, draw: () => Promise<void>): Promise<void> {
  root.style.cssText = OUT_OF_SIGHT;
  const drawn = await draw().then(
    () => true,
    (error) => console.error(error),
  );
  await laidOut(root);
  const outputs = staticOutputs(root, mark);
  if (outputs.length && !drawn) return;
  const hidden = `fq-under-${Math.random().toString(36).slice(2)}`;
  for (const output of outputs) output.classList.add(hidden);
  const rule = Object.assign(document.createElement("style"), {
    textContent: `.${hidden} { display: none !important }`,
  });
  root.append(rule);
  root.style.cssText = "";
}

/** A host may attach a view long after making it, such as when its cell is scrolled into sight. */
function laidOut(root: HTMLElement): Promise<void> {
  if (root.clientWidth) return Promise.resolve();
  return new Promise((resolve) => {
    const observer = new ResizeObserver(() => {
      if (!root.clientWidth) return;
      observer.disconnect();
      requestAnimationFrame(() => resolve());
    });
    observer.observe(root);
  });
}

/** Hosts wrap outputs in their own ways, so look among the earlier siblings of each ancestor. */
function staticOutputs(root: HTMLElement, mark: string): Element[] {
  for (let view: Element | null = root; view; view = view.parentElement) {
    const earlier = earlierSiblings(view);
    const last = earlier.findIndex((each) => holdsOnly(each, `.fq-last.${mark}`));
    if (last < 0) continue;
    const first = earlier.findIndex((each, place) => place >= last && holdsOnly(each, ".fq-first"));
    return earlier.slice(last, first + 1);
  }
  return [];
}

/** Nearest first. */
function earlierSiblings(element: Element): Element[] {
  const siblings = [...(element.parentElement?.children ?? [])];
  return siblings.slice(0, siblings.indexOf(element)).reverse();
}

/** True of the wrapper of one output, and not of a whole cell that has this output among others. */
function holdsOnly(wrapper: Element, selector: string): boolean {
  const output = wrapper.querySelector(selector);
  return output !== null && output.textContent.trim() === wrapper.textContent.trim();
}
