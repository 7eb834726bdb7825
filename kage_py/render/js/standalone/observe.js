// Reads what a person could read in one frame. It is evaluated in live pages and in copies alike.
// Its `kage` is an empty object of its own, so that it leaves nothing behind in the page.

const { shadowOf = (element) => element.shadowRoot, gathered, pictures } = window[Symbol.for("kage")] ?? {};
// A form's controls hide its properties of the same name.
const childrenOf = Function.prototype.call.bind(Object.getOwnPropertyDescriptor(Node.prototype, "childNodes").get);
const UNREAD_INPUTS = new Set(["hidden", "password", "checkbox", "radio", "file", "image", "range", "color"]);

function shownChildren(element) {
  const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
  return assigned.length ? assigned : [...childrenOf(shadowOf(element) ?? element)];
}

function controlText(element) {
  if (element instanceof HTMLInputElement) return UNREAD_INPUTS.has(element.type) ? "" : element.value;
  if (element instanceof HTMLSelectElement) return [...element.selectedOptions].map((option) => option.label).join(" ");
  return element instanceof HTMLTextAreaElement ? element.value : undefined;
}

function isFolded(node, parent) {
  return parent instanceof HTMLDetailsElement && !parent.open && node.localName !== "summary";
}

// Passages are the runs of text between block boundaries. Text nodes that touch are one run, as after parsing.
function passages() {
  const range = new Range();
  const waiting = [[document.documentElement, true]];
  let text = "";
  while (waiting.length) {
    const [node, isVisible] = waiting.pop();
    if (typeof node === "string") text += node;
    else if (node instanceof Text) {
      range.selectNodeContents(node);
      if (!node.data.trim()) text += node.data && " ";
      else if (isVisible && range.getClientRects().length) text += node.data.replaceAll("\n", " ");
    } else if (node instanceof Element) {
      const { display, opacity, visibility, contentVisibility } = getComputedStyle(node);
      if (display === "none" || opacity === "0" || contentVisibility === "hidden") continue;
      const gap = display === "contents" || display.startsWith("inline") ? " " : "\n";
      const control = controlText(node);
      text += gap + (control && visibility === "visible" ? control : "");
      waiting.push([gap]);
      if (control !== undefined) continue;
      for (const child of shownChildren(node).toReversed()) if (!isFolded(child, node)) waiting.push([child, visibility === "visible"]);
    }
  }
  return text.toWellFormed().split("\n").filter((passage) => passage.trim());
}

// The markup of the rows that scrolling gathered from virtual lists.
function recycled() {
  return [...(gathered?.values() ?? [])].map(({ markup }) => markup).join(" ").toWellFormed();
}

// Loads lazy pictures, which belong in a screenshot of the whole page.
function loadPictures(root = document) {
  const elements = [...root.querySelectorAll("*")];
  const lazy = elements.filter((element) => element instanceof HTMLImageElement && (pictures?.wake(element) || element.loading === "lazy"));
  for (const picture of lazy) picture.loading = "eager";
  const roots = elements.map(shadowOf).filter(Boolean);
  return Promise.allSettled([...lazy.map((picture) => picture.decode()), ...roots.map((inner) => loadPictures(inner))]);
}

async function prepare() {
  if (location.protocol === "file:") document.querySelector("body > #kage-search")?.remove(); // ours, not the site's
  document.activeElement?.blur?.(); // a focus ring is the visitor's, not the page's
  await loadPictures();
  await document.fonts.ready;
}

Object.assign(kage, { prepare, read: () => (document.documentElement ? [passages(), recycled()] : [[], ""]) });
