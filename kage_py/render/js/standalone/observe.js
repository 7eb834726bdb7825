// Reads what a person could read in one frame. It is evaluated in live pages and in copies alike, after visibility.js.
// Its `kage` is an object of its own, so that it leaves nothing behind in the page.

const engine = window[Symbol.for("kage")] ?? {}; // in a copy, only what viewer.js defines
const { shadowOf = (element) => element.shadowRoot, gathered, pictures } = engine;
const { Surroundings, boxOf, isCover, isCovered } = kage;
// A form's controls hide its properties of the same name.
const childrenOf = Function.prototype.call.bind(Object.getOwnPropertyDescriptor(Node.prototype, "childNodes").get);
const UNREAD_INPUTS = new Set(["hidden", "password", "checkbox", "radio", "file", "image", "range", "color"]);
const WORD = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]\s*|[^\s\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]+\s*|\s+/gu;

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

// Its child elements, and lists of the text nodes between them. Text nodes that touch are one text, as after parsing.
function partsOf(element) {
  const parts = [];
  for (const child of shownChildren(element).filter((each) => !isFolded(each, element))) {
    if (child instanceof Element) parts.push(child);
    else if (child instanceof Text && Array.isArray(parts.at(-1))) parts.at(-1).push(child);
    else if (child instanceof Text) parts.push([child]);
  }
  return parts;
}

const range = document.createRange();

// The rectangles of the characters from `start` to `end` in the joint text of `nodes`.
function rectanglesOf(nodes, start = 0, end = Infinity) {
  let before = 0;
  return nodes.flatMap((node) => {
    const [from, to] = [Math.max(start - before, 0), Math.min(end - before, node.length)];
    before += node.length;
    if (from >= to) return [];
    range.setStart(node, from);
    range.setEnd(node, to);
    return [...range.getClientRects()];
  });
}

// One pass over the page. It finds `runs` of text, each with why it cannot be seen, or "" if it can.
class Survey {
  runs = [];
  removed = []; // the elements that the crawler left out on purpose
  covers = [];
  players = []; // how the browser draws their controls depends on how much has loaded

  constructor(isWanted = () => true) {
    const waiting = [[document.documentElement, Surroundings.ofPage()]];
    while (waiting.length) {
      const [part, around, holder, style] = waiting.pop();
      if (typeof part === "string") this.runs.push({ text: part });
      else if (Array.isArray(part)) this.addText(part, around, holder, style);
      else if (isWanted(part)) this.addElement(part, around, waiting);
    }
    for (const run of this.runs.filter((each) => each.box && !each.concealment)) {
      if (isCovered(run.holder, run.box, this.covers)) run.concealment = "covered";
    }
  }

  addElement(element, around, waiting) {
    const style = getComputedStyle(element);
    const { display } = style;
    if (display === "none" && engine.isDropped?.(element)) this.removed.push(element);
    if (display === "none" || style.contentVisibility === "hidden") return;
    const inner = around.enter(element, style);
    const gap = display === "contents" || display.startsWith("inline") ? " " : "\n";
    const control = controlText(element);
    if (isCover(element, style)) this.covers.push(element);
    if (element instanceof HTMLMediaElement && element.controls) this.players.push(element);
    this.runs.push({ text: gap });
    waiting.push([gap]);
    if (control) this.add(control, [boxOf(element)], inner, element, style);
    if (control === undefined) for (const part of partsOf(element).toReversed()) waiting.push([part, inner, element, style]);
  }

  addText(nodes, around, holder, style) {
    const text = nodes.map((node) => node.data).join("").replaceAll("\n", " ");
    if (!text.trim()) return void this.runs.push({ text });
    const rectangles = rectanglesOf(nodes);
    const share = around.shareInReach(rectangles);
    if (share === 0 || share > 0.999) return this.add(text, rectangles, around, holder, style);
    // An edge runs through it, so each word is judged by itself.
    for (const word of text.matchAll(WORD)) {
      const own = rectanglesOf(nodes, word.index, word.index + word[0].trimEnd().length);
      if (own.length) this.add(word[0], own, around, holder, style);
      else this.runs.push({ text: " " });
    }
  }

  add(text, rectangles, around, holder, style) {
    if (rectangles.length) this.runs.push({ text, holder, box: rectangles[0], isPinned: around.isPinned, concealment: around.concealment(rectangles, style) });
  }
}

// A passage is the text between two block boundaries.
const passagesOf = (runs) => runs.map((run) => run.text).join("").toWellFormed().split("\n").filter((passage) => passage.trim());

// The markup of the rows that scrolling gathered from virtual lists.
function recycled() {
  return [...(gathered?.values() ?? [])].map(({ markup }) => markup).join(" ").toWellFormed();
}

// The crawler only hid it in the live page, so it is shown again to be read.
function readRemoved(element) {
  element.style?.removeProperty("display");
  const main = element.matches("main,[role=main]") ? element : element.querySelector("main,[role=main]");
  return [engine.isVisible(element) ? engine.textOf(element).toWellFormed() : "", Boolean(main?.checkVisibility())];
}

// Loads lazy pictures, which belong in a screenshot of the whole page.
function loadPictures(root = document) {
  const elements = [...root.querySelectorAll("*")];
  const lazy = elements.filter((element) => element instanceof HTMLImageElement && (pictures?.wake(element) || element.loading === "lazy"));
  for (const picture of lazy) picture.loading = "eager";
  const roots = elements.map(shadowOf).filter(Boolean);
  return Promise.allSettled([...lazy.map((picture) => picture.decode()), ...roots.map((inner) => loadPictures(inner))]);
}

// A copy has the browser's controls on a player, and a link in a PDF viewer, on purpose. So the live page gets them too.
function repairMedia() {
  if (!engine.replacePlayers || engine.options.verbatim || !document.querySelector("script")) return;
  engine.replacePlayers(engine.roots(), (element) => ({
    set: (name, value) => element.setAttribute(name, name === "style" ? `${element.style.cssText};${value}` : value),
  }));
  engine.linkViewedFiles();
}

// As for the screenshot: what ends is at its end, and what loops is at its start.
function stopAnimations() {
  for (const animation of document.getAnimations()) {
    if (animation.timeline !== document.timeline || animation.playState !== "running" || !animation.playbackRate) continue;
    if (animation.effect.getComputedTiming().endTime === Infinity) animation.cancel();
    else animation.finish();
  }
}

Object.assign(kage, {
  engine,
  Survey,
  stopAnimations,
  passing: [], // text that is in the page only while it is scrolled
  unsteady: [], // rectangles of the page that no one screenshot does justice to

  async prepare() {
    if (location.protocol === "file:") document.querySelector("body > #kage-search")?.remove(); // ours, not the site's
    document.activeElement?.blur?.(); // a focus ring is the visitor's, not the page's
    repairMedia();
    await loadPictures();
    await document.fonts.ready;
  },

  look() {
    stopAnimations();
    kage.survey = new Survey();
    kage.unsteady.push(...kage.survey.players.map(boxOf));
    const { left, right } = Surroundings.ofPage().page;
    kage.width = Math.round(right - left);
  },

  // What `look` found, and what `scrollThrough` has added since. It changes the page, so it comes after the screenshot.
  read() {
    const { runs, removed } = kage.survey;
    const concealed = Map.groupBy(runs.filter((run) => run.concealment), (run) => run.concealment);
    return {
      passages: passagesOf(runs.map((run) => (run.concealment ? { text: " " } : run))),
      concealed: [...concealed].map(([why, each]) => [why, each.map((run) => run.text).join(" ").toWellFormed()]),
      passing: kage.passing.map((text) => text.toWellFormed()),
      removed: removed.map(readRemoved),
      rows: recycled(),
      width: kage.width,
      unsteady: kage.unsteady.map(({ left, top, right, bottom }) => [left, top, right, bottom].map(Math.round)),
    };
  },
});
